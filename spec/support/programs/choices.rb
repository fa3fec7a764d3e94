# frozen_string_literal: true

module Programs
  # Random choices, drawn from the includer's +@random+.
  module Choices
    private

    def pick(choices) = choices.empty? ? raise(Model::Unspecified) : choices.sample(random: @random)

    def chance(probability) = @random.rand < probability

    def between(low, high) = @random.rand(low..high)

    def weighted(weights) = weights.max_by { |_, weight| @random.rand**(1.0 / weight) }.first

    # A bias of its own makes a program dwell on a few kinds of line.
    def biased(weights) = weights.transform_values { _1 * pick([0.2, 1, 1, 3]) }

    def shuffled(count) = (0...count).to_a.shuffle(random: @random)
  end
end
