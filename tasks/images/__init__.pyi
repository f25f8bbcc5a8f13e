from . import npz as npz, pixels as pixels, store as store
