# frozen_string_literal: true

module Gpuarr
  # Chooses each element from one of two arrays, as part of a fused expression.
  # @param condition [Bit] broadcast with the others
  # @param if_true [NArray, Numeric, Array]
  # @param if_false [NArray, Numeric, Array]
  # @return [NArray] of the class of +if_true + if_false+
  # @example
  #   a = Int32[-1, 2]
  #   Gpuarr.where(a > 0, a, 0).to_a # => [0, 2]
  def self.where(condition, if_true, if_false) = Native.select(condition, if_true, if_false)

  # Each row of the engine's op table is a method of the classes that it accepts. Operands broadcast, the result's
  # class is that of {NArray.upcast}, and the work is deferred until a value is read.
  module Traits
    # Complex#/ calls +quo+ on what +coerce+ returns.
    {
      NUMBERS => { pow: :**, quo: :/, conjugate: :conj, close_to: :nearly_eq },
      REALS => { "<": :lt, "<=": :le, ">": :gt, ">=": :ge },
      COMPLEXES => { angle: :arg }
    }.each do |types, names|
      types.product(names.to_a) { |type, (name, original)| type.alias_method(name, original) }
    end

    # For what +coerce+ makes of an Integer that it had to wrap: as in <tt>-1 < bytes</tt>, the Integer itself compares.
    module Wrapped
      { "<": :gt, "<=": :ge, ">": :lt, ">=": :le }.each do |name, mirrored|
        define_method(name) { |other| other.is_a?(NArray) ? other.public_send(mirrored, @__integer) : super(other) }
      end
    end
    private_constant :Wrapped

    module Integers
      private

      def __wrapped_from(integer)
        @__integer = integer
        extend(Wrapped)
      end
    end

    module Numbers
      # Evaluates a polynomial at each element.
      # @param coefficients [Array<Numeric, NArray>] the constant term first
      # @return [NArray, Numeric]
      # @example
      #   Int32[1, 2].poly(1, 0, 3).to_a # => [4, 13]
      def poly(*coefficients)
        return dup.extract if coefficients.empty?

        x = view
        type = self.class::UPCAST[Array]
        terms = coefficients.map { |coefficient| type.cast(coefficient).view }
        sum = terms.size == 1 ? self.class.zeros(shape) + terms.pop : terms.pop
        sum = sum * x + terms.pop until terms.empty?
        sum.extract
      end
    end

    module Reals
      # Limits each element to the interval from +min+ to +max+, which are cast to the receiver's class. For integers, a
      # limit beyond the class's range stands for the end of that range, and a NaN for no limit.
      # @param min [Numeric, NArray, nil]
      # @param max [Numeric, NArray, nil]
      # @return [NArray]
      # @example
      #   Int32[-4, 2, 9].clip(0, 5).to_a # => [0, 2, 5]
      def clip(min, max)
        raise ArgumentError, "clip needs a minimum, a maximum or both" unless min || max

        return __clip_between(min, max, min, max) if __plain_bounds?(min, max)

        low = is_a?(Floats) ? min : ExactValues.saturated(self.class, min, self.class::MIN)
        high = is_a?(Floats) ? max : ExactValues.saturated(self.class, max, self.class::MAX)
        __check_bounds(low, high) if low && high
        __clip_between(low, high, min, max)
      end

      # The quotient, truncated, and the remainder.
      # @return [Array(NArray, NArray)]
      # @example
      #   DFloat[7, -7].divmod(2).map(&:to_a) # => [[3.0, -3.0], [1.0, -1.0]]
      def divmod(other)
        return __mixed(:divmod, other) if other.is_a?(RObject)

        divisor = other.is_a?(NArray) ? other.view : other
        remainder = view % divisor
        quotient = remainder.is_a?(Floats) ? __whole_quotient(divisor, remainder) : view / divisor
        [Native.deliver(quotient, self, other), remainder]
      end

      private

      # A divisor of 0 leaves no remainder to take away, so its quotient stays infinite.
      def __whole_quotient(divisor, remainder)
        maybe_zero = !divisor.is_a?(Numeric) || divisor.zero?
        remainder = Gpuarr.where(remainder.class.cast(divisor).eq(0), 0, remainder) if maybe_zero
        ((view - remainder) / divisor).round
      end

      # +min+ and +max+ are the limits as they were given, since one that is flagged +inplace+ takes the result.
      def __clip_between(low, high, min, max)
        raised = low ? Native.at_least(self.class, self, low) : self
        Native.deliver(high ? Native.at_most(self.class, raised, high) : raised, self, min, max)
      end

      # Numbers that are in order, and within the class's range.
      def __plain_bounds?(min, max)
        min ||= max
        max ||= min
        return false unless min.is_a?(Numeric) && max.is_a?(Numeric) && min.real? && max.real? && min <= max

        is_a?(Floats) || (min >= self.class::MIN && max <= self.class::MAX)
      end

      def __check_bounds(min, max)
        return unless self.class.cast(min).gt(self.class.cast(max)).any?

        raise NArray::OperationError, "clip: the minimum #{Native.describe(min)} is greater than the maximum " \
                                      "#{Native.describe(max)}, once both are cast to #{self.class}"
      end
    end

    # Class methods of the integer and float classes.
    module Extremes
      # The larger of each pair of elements, both cast to this class.
      # @param nan [Boolean] whether a NaN wins; by default it is skipped
      # @return [NArray]
      def maximum(a, b, nan: false) = nan ? Native.maximum_or_nan(self, a, b) : Native.maximum(self, a, b)

      # The smaller of each pair of elements, both cast to this class.
      # @param nan [Boolean] whether a NaN wins; by default it is skipped
      # @return [NArray]
      def minimum(a, b, nan: false) = nan ? Native.minimum_or_nan(self, a, b) : Native.minimum(self, a, b)
    end
    REALS.each { |type| type.extend(Extremes) }

    module Floats
      # The fractional and the whole part of each element.
      # @return [Array(NArray, NArray)]
      def modf
        whole = view.trunc
        [Native.deliver(Native.fraction(self.class, self), self), whole]
      end
    end

    module Complexes
      # Overwrites the real parts.
      # @param parts [Numeric, NArray, Array]
      # @return [Object] +parts+
      def set_real(parts) # rubocop:disable Naming/AccessorMethodName
        store(Native.set_real(self.class, self, __part_type.cast(parts)))
        parts
      end
      alias real= set_real

      # Overwrites the imaginary parts.
      # @param parts [Numeric, NArray, Array]
      # @return [Object] +parts+
      def set_imag(parts) # rubocop:disable Naming/AccessorMethodName
        store(Native.set_imag(self.class, self, __part_type.cast(parts)))
        parts
      end
      alias imag= set_imag

      private

      def __part_type = is_a?(SComplex) ? SFloat : DFloat
    end
  end
end
