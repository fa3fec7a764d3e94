# frozen_string_literal: true

# Trains a small network to tell three spirals apart, and checks it on points that it has not seen.
#   ruby -I lib examples/neural_network.rb [POINTS]

require "gpuarr"

POINTS = Integer(ARGV.fetch(0, 16_384))
CLASSES = 3
HIDDEN = 64
STEPS = 600
LEARNING_RATE = 0.3
MOMENTUM = 0.9

# Points in the plane, and the number of the spiral that each is on.
def spirals(count)
  labels = Gpuarr::Int32.new(count).rand(CLASSES)
  radius = Gpuarr::SFloat.new(count).rand(0.1, 1)
  angle = radius * 7 + Gpuarr::SFloat.cast(labels) * (2 * Math::PI / CLASSES) + radius.new_zeros.rand_norm(0, 0.25)
  [Gpuarr::SFloat.column_stack([radius * Gpuarr::NMath.cos(angle), radius * Gpuarr::NMath.sin(angle)]), labels]
end

# A fully connected layer, which learns by gradient descent with momentum.
class Layer
  def initialize(inputs, outputs)
    @weights = Gpuarr::SFloat.new(inputs, outputs).rand_norm(0, Math.sqrt(2.0 / inputs))
    @bias = Gpuarr::SFloat.zeros(outputs)
    @weights_velocity = @bias_velocity = 0
  end

  def forward(input) = (@input = input).dot(@weights) + @bias

  # Takes the gradient of the loss at the output, learns from it, and gives the gradient at the input.
  def backward(gradient)
    upstream = gradient.dot(@weights.transpose)
    @weights_velocity = @weights_velocity * MOMENTUM + @input.transpose.dot(gradient)
    @bias_velocity = @bias_velocity * MOMENTUM + gradient.sum(axis: 0)
    @weights -= @weights_velocity * LEARNING_RATE
    @bias -= @bias_velocity * LEARNING_RATE
    upstream
  end
end

def softmax(scores)
  powers = Gpuarr::NMath.exp(scores - scores.max(axis: 1, keepdims: true))
  powers / powers.sum(axis: 1, keepdims: true)
end

Gpuarr::NArray.srand(1)
points, labels = spirals(POINTS)
targets = Gpuarr::SFloat.eye(CLASSES)[labels, true].dup
first = Layer.new(2, HIDDEN)
second = Layer.new(HIDDEN, CLASSES)

1.upto(STEPS) do |step|
  hidden = first.forward(points).clip(0, nil)
  odds = softmax(second.forward(hidden))
  first.backward(second.backward((odds - targets) / POINTS) * (hidden > 0))
  puts format("step %3d: loss %.4f", step, -Gpuarr::NMath.log(odds.mulsum(targets, axis: 1)).mean) if (step % 100).zero?
end

points, labels = spirals(2000)
accuracy = second.forward(first.forward(points).clip(0, nil)).argmax(axis: 1).eq(labels).count.fdiv(labels.size)
puts format("%.1f%% of new points are classified right", accuracy * 100)
abort "The network is right less than 97% of the time." unless accuracy > 0.97
