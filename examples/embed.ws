# Embed, normalise, and pick the largest channel: one kernel.
let h = gather(table, ids)
y: bf16 = h * rsqrt(sum(square(h)) / length(h, -1) + 1e-5) * weight
best = argmax(y)
