# Squared ReLU, rounded as BF16 training rounds it.
y: bf16 = relu2(x)
