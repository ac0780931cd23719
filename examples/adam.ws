# One Adam step. `rate` and `step`, which counts from 1, are numbers, so changing them compiles nothing.
let beta1 = 0.9
let beta2 = 0.999
m = beta1 * m + (1 - beta1) * gradient
v = beta2 * v + (1 - beta2) * square(gradient)
let m_unbiased = m / (1 - exp(step * log(beta1)))
let v_unbiased = v / (1 - exp(step * log(beta2)))
weight = weight - rate * m_unbiased / (sqrt(v_unbiased) + 1e-8)
