from . import pixels as pixels, store as store
