name: nargp
