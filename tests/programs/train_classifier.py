"""Trains a small residual network to tell interleaved spirals apart, with NumPy alone.

python train_classifier.py [--size SAMPLES] [--epochs EPOCHS]
"""

import argparse
import math
from abc import ABC, abstractmethod

import numpy as np

DTYPE = np.float64
CLASSES = 5


class Parameter:
    def __init__(self, value, decay=True):
        self.value = value.astype(DTYPE)
        self.grad = np.zeros_like(self.value)
        self.decay = decay


class Layer(ABC):
    training = True

    @abstractmethod
    def forward(self, x): ...

    @abstractmethod
    def backward(self, grad): ...

    def __call__(self, x):
        return self.forward(x)

    def parameters(self):
        return [value for value in vars(self).values() if isinstance(value, Parameter)]

    def train(self, training=True):
        self.training = training


class Linear(Layer):
    def __init__(self, inputs, outputs, rng):
        self.weight = Parameter(rng.normal(0, math.sqrt(2 / inputs), (inputs, outputs)))
        self.bias = Parameter(np.zeros(outputs), decay=False)

    def forward(self, x):
        self.x = x
        return x @ self.weight.value + self.bias.value

    def backward(self, grad):
        self.weight.grad += self.x.T @ grad
        self.bias.grad += grad.sum(axis=0)
        return grad @ self.weight.value.T


class Gelu(Layer):
    SCALE = math.sqrt(2 / math.pi)

    def forward(self, x):
        self.x = x
        self.tanh = np.tanh(self.SCALE * (x + 0.044715 * x * x * x))
        return 0.5 * x * (1 + self.tanh)

    def backward(self, grad):
        x, t = self.x, self.tanh
        inner = self.SCALE * (1 + 3 * 0.044715 * x**2)
        return grad * (0.5 * (1 + t) + 0.5 * x * (1 - t**2) * inner)


class LayerNorm(Layer):
    def __init__(self, width, eps=1e-5):
        self.gain = Parameter(np.ones(width), decay=False)
        self.shift = Parameter(np.zeros(width), decay=False)
        self.eps = eps

    def forward(self, x):
        mean = x.mean(axis=-1, keepdims=True)
        inverse = 1.0 / np.sqrt(x.var(axis=-1, keepdims=True) + self.eps)
        normal = (x - mean) * inverse
        self.cache = (normal, inverse)
        return normal * self.gain.value + self.shift.value

    def backward(self, grad):
        normal, inverse = self.cache
        self.gain.grad += (grad * normal).sum(axis=0)
        self.shift.grad += grad.sum(axis=0)
        grad = grad * self.gain.value
        along = np.mean(grad * normal, axis=-1, keepdims=True)
        return inverse * (grad - grad.mean(axis=-1, keepdims=True) - normal * along)


class Dropout(Layer):
    def __init__(self, rate, rng):
        self.rate = rate
        self.rng = rng
        self.mask = None

    def forward(self, x):
        if not self.training:
            return x
        self.mask = (self.rng.random(x.shape) >= self.rate) / (1 - self.rate)
        return x * self.mask

    def backward(self, grad):
        return grad * self.mask


class Sequential(Layer):
    def __init__(self, *layers):
        self.layers = list(layers)

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x

    def backward(self, grad):
        for layer in reversed(self.layers):
            grad = layer.backward(grad)
        return grad

    def parameters(self):
        return [p for layer in self.layers for p in layer.parameters()]

    def train(self, training=True):
        for layer in self.layers:
            layer.train(training)


class Residual(Sequential):
    def forward(self, x):
        return x + super().forward(x)

    def backward(self, grad):
        return grad + super().backward(grad)


class AdamW:
    def __init__(self, parameters, lr=3e-3, betas=(0.9, 0.999), eps=1e-8, weight_decay=1e-2):
        self.parameters = parameters
        self.lr, self.betas, self.eps, self.weight_decay = lr, betas, eps, weight_decay
        self.state = [{"m": np.zeros_like(p.value), "v": np.zeros_like(p.value)} for p in parameters]
        self.t = 0

    def zero_grad(self):
        for p in self.parameters:
            p.grad.fill(0)

    def step(self):
        self.t += 1
        beta1, beta2 = self.betas
        for p, state in zip(self.parameters, self.state, strict=True):
            state["m"] = beta1 * state["m"] + (1 - beta1) * p.grad
            state["v"] = beta2 * state["v"] + (1 - beta2) * p.grad**2
            m_hat = state["m"] / (1 - beta1**self.t)
            v_hat = state["v"] / (1 - beta2**self.t)
            if p.decay:
                p.value *= 1 - self.lr * self.weight_decay
            p.value -= self.lr * m_hat / (np.sqrt(v_hat) + self.eps)


def clip_gradients(parameters, limit):
    norm = math.sqrt(sum(float(np.sum(p.grad**2)) for p in parameters))
    if norm > limit:
        for p in parameters:
            p.grad *= limit / norm
    return norm


def cosine_schedule(step, total, peak, warmup=20):
    if step < warmup:
        return peak * (step + 1) / warmup
    return 0.5 * peak * (1 + math.cos(math.pi * (step - warmup) / max(1, total - warmup)))


def log_softmax(logits):
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def cross_entropy(logits, labels):
    n = len(labels)
    log_p = log_softmax(logits)
    loss = -log_p[np.arange(n), labels].mean()
    grad = np.exp(log_p)
    grad[np.arange(n), labels] -= 1
    return loss, grad / n


def make_spirals(samples, rng):
    labels = rng.integers(CLASSES, size=samples)
    radius = rng.uniform(0.05, 1.0, samples)
    angle = 2 * np.pi * labels / CLASSES + 5 * radius + rng.normal(0, 0.2, samples)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), labels


def fourier_features(points, octaves=4):
    scaled = points[:, :, None] * 2.0 ** np.arange(octaves)
    flat = scaled.reshape(len(points), -1)
    return np.concatenate([np.sin(flat), np.cos(flat)], axis=1).astype(DTYPE)


class Loader:
    def __init__(self, x, y, batch_size, rng=None):
        self.x, self.y, self.batch_size, self.rng = x, y, batch_size, rng

    def __len__(self):
        return math.ceil(len(self.x) / self.batch_size)

    def __iter__(self):
        order = np.arange(len(self.x))
        if self.rng is not None:
            self.rng.shuffle(order)
        for start in range(0, len(order), self.batch_size):
            chosen = order[start : start + self.batch_size]
            yield self.x[chosen], self.y[chosen]


def build_model(inputs, width, rng):
    def block():
        return Residual(
            LayerNorm(width),
            Linear(width, 2 * width, rng),
            Gelu(),
            Dropout(0.1, rng),
            Linear(2 * width, width, rng),
        )

    return Sequential(
        Linear(inputs, width, rng), block(), block(), LayerNorm(width), Linear(width, CLASSES, rng)
    )


class Trainer:
    def __init__(self, model, total_steps):
        self.model = model
        self.optimizer = AdamW(model.parameters())
        self.total_steps = total_steps

    def train_step(self, x, y):
        self.optimizer.lr = cosine_schedule(self.optimizer.t, self.total_steps, peak=3e-3)
        self.optimizer.zero_grad()
        loss, grad = cross_entropy(self.model(x), y)
        self.model.backward(grad)
        clip_gradients(self.optimizer.parameters, limit=1.0)
        self.optimizer.step()
        return loss

    def train_epoch(self, loader):
        self.model.train()
        return np.mean([self.train_step(x, y) for x, y in loader])

    def confusion(self, loader):
        self.model.train(False)
        matrix = np.zeros((CLASSES, CLASSES), dtype=int)
        for x, y in loader:
            np.add.at(matrix, (y, self.model(x).argmax(axis=1)), 1)
        return matrix


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10000, help="samples to train on")
    parser.add_argument("--epochs", type=int, default=24)
    args = parser.parse_args()

    rng = np.random.default_rng(0)
    points, labels = make_spirals(args.size + args.size // 4, rng)
    features = fourier_features(points)
    training = Loader(features[: args.size], labels[: args.size], 256, rng)
    held_out = Loader(features[args.size :], labels[args.size :], 512)

    trainer = Trainer(build_model(features.shape[1], 48, rng), args.epochs * len(training))
    for epoch in range(1, args.epochs + 1):
        loss = trainer.train_epoch(training)
        matrix = trainer.confusion(held_out)
        print(f"epoch {epoch:2d}  loss {loss:.5f}  accuracy {np.trace(matrix) / matrix.sum():.2%}")
    print(matrix)


if __name__ == "__main__":
    main()
