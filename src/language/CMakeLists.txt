warpsmith_layer()
