"""Reading the feature maps of a convolutional network, at no cost for each pixel."""
