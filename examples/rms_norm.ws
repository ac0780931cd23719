# RMS norm over the last axis.
y = x * rsqrt(sum(square(x)) / length(x, -1) + 1e-5) * weight
