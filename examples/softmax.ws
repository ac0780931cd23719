# Softmax over the last axis.
let e = exp(x - max(x))
y = e / sum(e)
