# frozen_string_literal: true

module Gpuarr
  class NArray
    # @!method initialize(*shape)
    #   An array that must be filled before it is read. It takes no memory until then.
    #   @param shape [Array<Integer>] up to 62 lengths, one by one or in an Array

    class << self
      # @!method cast(source)
      #   Converts to this class. An array that is of it already is returned, not copied.
      #   @param source [NArray, Numeric, Array, #to_a] Ranges expand, and short rows are padded with 0
      #   @return [NArray]

      # @!method array_shape(source)
      #   The shape that nested Arrays would have.
      #   @return [Array<Integer>]

      # @!method array_type(source)
      #   The class that holds a number, an array, or all that is in nested Arrays.
      #   @return [Class, nil]

      # An array of the given elements. On NArray itself, the class is chosen to hold them.
      # @return [NArray]
      # @example
      #   NArray[[1, 2], [3, 4.5]].class # => DFloat
      def [](*elements) = __type_for(elements).cast(elements)

      # An unfilled array with the shape of +source+. On NArray itself, the class is chosen to hold it.
      # @param source [NArray, Numeric, Array]
      # @return [NArray]
      def new_like(source)
        source = __adopt_numo(source) || source
        array_type(source) unless source.is_a?(Array)
        __type_for(source).new(source.is_a?(NArray) ? source.shape : array_shape(source))
      end

      # @param shape [Array<Integer>]
      # @return [NArray] filled with 0
      def zeros(*shape) = new(*shape).fill(0)

      # @param shape [Array<Integer>]
      # @return [NArray] filled with 1
      def ones(*shape) = new(*shape).fill(1)

      # An identity matrix, or a stack of them.
      # @param rows [Integer] also the columns, if there are no more lengths
      # @return [NArray]
      def eye(rows, *more) = (more.empty? ? new(rows, rows) : new(rows, *more)).eye

      # Evenly spaced numbers. The first and the last are the ends themselves, and an integer class truncates the rest.
      # @return [NArray]
      # @example
      #   DFloat.linspace(0, 1, 5).to_a # => [0.0, 0.25, 0.5, 0.75, 1.0]
      def linspace(first, last, count = 100)
        line = new(count)
        step = __even_step(first, last, count)
        return line.seq(first, step) unless count > 1
        return line.seq(first, step).tap { _1[-1] = last * 1.0 } unless line.is_a?(Traits::Numbers)
        return __whole_line(line, first, last) if line.is_a?(Traits::Integers) && __whole?(first) && __whole?(last)
        return line.store(linspace(first / 2, last / 2, count) * 2) if __too_far_apart?(line, first, last)

        Native.sequence_to(line, first, step, last)
      end

      # Powers of +base+ with evenly spaced exponents, both ends included.
      # @return [NArray]
      # @example
      #   DFloat.logspace(0, 3, 4, 2).to_a # => [1.0, 2.0, 4.0, 8.0]
      def logspace(first, last, count = nil, base = nil)
        count ||= 50
        line = new(count)
        return line.logseq(first, __even_step(first, last, count), base || 10.0) unless line.is_a?(Traits::Inexact)

        wide = line.is_a?(Traits::Complexes) ? DComplex : DFloat
        line.store(wide.cast(base || 10.0)**wide.linspace(first, last, count))
      end

      private

      def __type_for(source)
        return self unless equal?(NArray)

        array_type(source) or raise CastError, "cannot choose a class for elements that are all nil"
      end

      def __even_step(first, last, count) = count > 1 ? (last - first) / (count - 1.0) : 0

      def __whole?(number) = number.is_a?(Integer) || (number.is_a?(Float) && (number % 1).zero?)

      def __too_far_apart?(line, first, last)
        return false unless line.is_a?(Traits::Floats) && first.is_a?(Numeric) && last.is_a?(Numeric)

        (last - first).abs > self::MAX && first.abs <= self::MAX && last.abs <= self::MAX
      end

      # Whole steps and their remainders are added apart, so nothing passes through a float.
      def __whole_line(line, first, last)
        gaps = line.size - 1
        step, rest = (last.to_i - first.to_i).divmod(gaps)
        return line.seq(first.to_i, step) if rest.zero?
        return Native.sequence_to(line, first, step + rest.fdiv(gaps), last) if rest * gaps > Int64::MAX

        rests = Int64.new(line.size).seq(0, rest)
        floors = Int64.new(line.size).seq(first.to_i, step) + rests / gaps
        line.store(first.negative? || last.negative? ? floors + ((floors < 0) & (rests % gaps).ne(0)) : floors)
      end
    end

    # @!method dup
    #   A copy that shares nothing with the receiver. No element is copied until one of the two is written.
    #   @return [NArray]

    # @!method free
    #   Gives the memory back now. Reads raise until the array is filled again. A view is left as it is.
    #   @return [self]

    # A copy; or the receiver, if it is flagged {#inplace}.
    # @return [NArray]
    def copy = inplace? ? self : dup
  end

  module Traits
    module Elements
      # Makes an unfilled array readable. Its elements are 0.
      # @return [self]
      def allocate
        Native.base(self).fill(0) unless __filled?
        self
      end
    end
  end
end
