# Layer norm over the last axis.
let width = length(x, -1)
let centred = x - sum(x) / width
y = centred * rsqrt(sum(square(centred)) / width + 1e-5) * weight + bias
