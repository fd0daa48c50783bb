name: cpca
