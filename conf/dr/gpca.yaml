name: gpca
