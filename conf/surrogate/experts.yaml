name: experts
