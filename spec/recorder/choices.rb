# frozen_string_literal: true

module Recorder
  # Seeded choices, from +@rng+.
  module Choices
    def int(range) = @rng.rand(range)

    def chance(probability) = @rng.rand < probability

    def pick(*choices) = (choices.size == 1 ? choices.first : choices).sample(random: @rng)

    def shuffle(items) = items.to_a.shuffle(random: @rng)

    def some(items, count) = shuffle(items).take(count)

    def real_type = pick(REALS + FLOATS * 2 + %w[Int32])

    def any_type = chance(0.15) ? pick(COMPLEXES) : real_type

    def stored_type = chance(0.1) ? pick(%w[Bit Bit RObject]) : any_type

    def axis_of(dims) = int(-dims.size...dims.size)

    def shape(ndim = pick(1, 1, 2, 2, 2, 3), max: ndim > 2 ? 18 : 12, min: 1)
      longest = ndim == 1 ? 7 : 4
      loop do
        dims = Array.new(ndim) { min == 1 && chance(0.1) ? 1 : int(2..longest) }
        return dims if count_of(dims) <= max
      end
    end

    # A shape that broadcasts to +dims+.
    def narrower(dims)
      return dims if chance(0.45)

      dims.last(int(1..dims.size)).map { chance(0.3) ? 1 : _1 }
    end

    def count_of(dims) = dims.inject(1, :*)
  end
end
