warpsmith_add_layers(.)
