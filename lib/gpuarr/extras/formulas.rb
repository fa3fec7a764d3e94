# frozen_string_literal: true

module Gpuarr
  module Extras
    # Comparisons with a tolerance, and sums of exponentials.
    module Formulas
      extend Operands

      class << self
        def close(source, other, rtol, atol, equal_nan)
          arrays = [source, other].map { numeric("isclose", _1) }
          type = float_type(result_type([source, other], arrays))
          a, b = arrays.map { type.cast(_1) }
          exact = type == DFloat && arrays.any? { ExactValues.long?(_1) }
          near = ((exact ? ExactValues.difference(*arrays) : a - b).abs <= b.abs * rtol + atol) & b.isfinite
          near |= a.eq(b) unless exact
          equal_nan ? near | (a.isnan & b.isnan) : near
        end

        def softmax(source, axes, axis)
          x, along, type = exponents("softmax", source, axes, axis)
          return type.zeros(source.shape) if x.empty?

          powers = NMath.exp(x - x.max(axis: along, keepdims: true))
          shaped(type.cast(powers / powers.sum(axis: along, keepdims: true)), source.shape)
        end

        def logsumexp(source, axes, axis, keepdims)
          x, along, type = exponents("logsumexp", source, axes, axis)
          shape = ShapeRules.reduced(source.shape, along, keepdims)
          return type.new(shape).fill(-Float::INFINITY).extract if x.empty?

          logs = type.cast(log_of_sum(x, along))
          shape.empty? ? logs[0] : logs.reshape!(*shape)
        end

        private

        # The largest term, which is 1, stays out of the sum: adding it would round away the others.
        def log_of_sum(x, axis)
          highest = x.max(axis:, keepdims: true)
          is_highest = x.eq(highest)
          others = Gpuarr.where(is_highest, 0, NMath.exp(x - highest)).sum(axis:, keepdims: true)
          NMath.log1p(others + (is_highest.count_true(axis:, keepdims: true) - 1)) + highest
        end

        # The array in the class to compute in, the axes to sum over, and the class of the result.
        def exponents(name, source, axes, axis)
          array = real(name, source)
          type = array.is_a?(Traits::Floats) ? type_of(array) : DFloat
          along = ShapeRules.named_axes([array.ndim, 1].max, axes, axis)
          [float_type(type).cast(array.ndim.zero? ? flat(array) : array), along, type]
        end
      end
    end
  end
end
