uri: null
