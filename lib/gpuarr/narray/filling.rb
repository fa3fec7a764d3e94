# frozen_string_literal: true

module Gpuarr
  class NArray
    # @!method fill(value)
    #   Sets every element.
    #   @param value [Numeric]
    #   @return [self]

    # @!method store(source)
    #   Writes +source+, cast and broadcast, as if all of it had been read first. An Array that has the shape of the
    #   last axes is repeated along the others; any other is cut to fit, or padded with 0.
    #   @param source [NArray, Numeric, Array]
    #   @return [self]

    # @!method swap!(other)
    #   Exchanges the elements of two arrays or views of one class and size, in row-major order, in one kernel.
    #   @param other [NArray]
    #   @return [self]
    #   @raise [ArgumentError] if they overlap in part
    #   @example
    #     m = Int32[[1, 2], [3, 4]]
    #     m[0, true].swap!(m[1, true])
    #     m.to_a # => [[3, 4], [1, 2]]

    # Restarts the random numbers. A seed gives the same ones on every device, though not Numo's. A forked child
    # has numbers of its own, which follow from the seed and from how many children came before it.
    # @param seed [Integer] by default, an unpredictable one
    # @return [nil]
    def self.srand(seed = ::Random.new_seed & 0xffff_ffff_ffff_ffff) = Native.seed(seed)
  end

  module Traits
    module Numbers
      # Fills with +start+, +start + step+ and so on, in row-major order.
      # @return [self]
      # @example
      #   Int32.new(2, 2).seq(1, 2).to_a # => [[1, 3], [5, 7]]
      def seq(start = nil, step = nil) = Native.sequence(self, start || 0, step || 1)
      alias indgen seq

      # Fills one diagonal of the last two axes with +value+, and the rest with 0.
      # @param offset [Integer] how far above the main diagonal
      # @return [self]
      def eye(value = 1, offset = 0)
        raise TypeError, "the offset must be an Integer, not #{offset.class}" unless offset.is_a?(Integer)

        line = diagonal(offset)
        element = self.class::UPCAST[Array].new.fill(value)
        fill(0)
        line.store(element)
        self
      end
    end

    module Integers
      # Fills with uniform random integers from +low+ up to, but not including, +high+.
      # @overload rand(high)
      # @overload rand(low, high)
      # @return [self]
      def rand(first, second = nil) = second ? Native.uniform(self, first, second) : Native.uniform(self, 0, first)
    end

    module Inexact
      # Fills with uniform random numbers from +low+ up to, but not including, +high+; from 0 to 1 by default.
      # The parts of a complex number are drawn separately.
      # @overload rand(high = 1)
      # @overload rand(low, high)
      # @return [self]
      def rand(first = nil, second = nil)
        return Native.uniform(self, first || 0, second) if second

        Native.uniform(self, 0, first || (is_a?(Complexes) ? Complex(1, 1) : 1))
      end

      # Fills with normally distributed random numbers.
      # @param mu [Numeric] the mean
      # @param sigma [Numeric] the standard deviation
      # @return [self]
      def rand_norm(mu = 0, sigma = 1) = Native.normal(self, mu, sigma)

      # Fills with +base+ to the powers +start+, +start + step+ and so on.
      # @return [self]
      def logseq(start, step, base = nil)
        wide = is_a?(Complexes) ? DComplex : DFloat
        store(wide.cast(base || 10)**wide.new(shape).seq(start, step))
      end
    end
  end
end
