# frozen_string_literal: true

module Gpuarr
  # Random numbers from a seed of their own, which nothing else disturbs. Its usual name is +Gpuarr::Random+.
  #
  # Draws are deferred and fuse like any operator. A seed gives the same integers, uniforms and orders on every device,
  # though not NumPy's. A copy, by +dup+, Marshal or +fork+, goes on as the original would.
  # @example
  #   first, second = Array.new(2) { Gpuarr::Random.new(7) }
  #   first.normal(shape: [2, 3]) == second.normal(shape: [2, 3]) # => true
  class RandomGenerator
    # Two threads must not draw the same numbers.
    TURN = Mutex.new
    private_constant :TURN

    # @return [Integer]
    attr_reader :seed

    # @param seed [Integer] from 0 to 2**64 - 1; by default, an unpredictable one
    def initialize(seed = ::Random.new_seed % 2**64)
      unless seed.is_a?(Integer) && seed.between?(0, UInt64::MAX)
        raise ArgumentError, "a seed is an Integer from 0 to 2**64 - 1, not #{Native.describe(seed)}"
      end

      @seed = seed
      @drawn = 0
    end

    # Uniform numbers from +low+ up to, but not including, +high+. The parts of a complex number are drawn separately.
    # @param high [Numeric, nil] by default 1, for each part
    # @param shape [Integer, Array<Integer>] by default, the result is one Ruby number
    # @param type [Class] a float or complex class
    # @return [NArray, Numeric]
    # @example
    #   Gpuarr::Random.new(1).uniform(2, 3, shape: 100).floor.minmax # => [2.0, 2.0]
    def uniform(low = 0, high = nil, shape: [], type: DFloat)
      array = unfilled(type, Traits::Inexact, shape)
      high ||= array.is_a?(Traits::Complexes) ? Complex(1, 1) : 1
      check_span(type, low, high)
      draw(:uniform, array, low, high).extract
    end

    # Normally distributed numbers.
    # @param sigma [Numeric] the standard deviation
    # @param shape [Integer, Array<Integer>] by default, the result is one Ruby number
    # @param type [Class] a float or complex class
    # @return [NArray, Numeric]
    # @example
    #   Gpuarr::Random.new(1).normal(50, 2, shape: 1000).mean.round # => 50
    def normal(mean = 0, sigma = 1, shape: [], type: DFloat)
      draw(:normal, unfilled(type, Traits::Inexact, shape), mean, sigma).extract
    end

    # Uniform integers from +low+, or 0, up to, but not including, +high+.
    # @param shape [Integer, Array<Integer>] by default, the result is one Integer
    # @param type [Class] an integer class
    # @return [NArray, Integer]
    # @example
    #   Gpuarr::Random.new(1).integers(1, 7, shape: 1000).minmax # => [1, 6]
    def integers(low = 0, high, shape: [], type: Int64) # rubocop:disable Style/OptionalArguments
      draw(:uniform, unfilled(type, Traits::Integers, shape), low, high).extract
    end

    # The integers below +length+ in random order.
    # @param length [Integer]
    # @return [Int32, Int64] Int64 only if Int32 is too small
    # @example
    #   Gpuarr::Random.new.permutation(3).sort.to_a # => [0, 1, 2]
    def permutation(length) = Extras::Picking.permutation(length, self)

    private

    def unfilled(type, trait, shape)
      return type.new(shape) if type.is_a?(Class) && type < trait

      raise TypeError,
            "type: must be one such as #{trait == Traits::Integers ? Int64 : DFloat}, not #{Native.describe(type)}"
    end

    def draw(distribution, array, *parameters)
      TURN.synchronize do
        Native.public_send(distribution, array, *parameters, seed, @drawn)
        @drawn += array.size
      end
      array
    end

    def check_span(type, low, high)
      largest = type::EPSILON == Float::EPSILON ? Float::MAX : SFloat::MAX
      return if [low, high].all?(Numeric) && (high - low).rect.all? { _1.abs <= largest }

      raise ArgumentError, "uniform needs two numbers whose difference is finite in #{type}, " \
                           "not #{Native.describe(low)} and #{Native.describe(high)}"
    end
  end
end
