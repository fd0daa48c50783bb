name: corrective
