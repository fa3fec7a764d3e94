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
          near = (((a - b).abs <= b.abs * rtol + atol) & b.isfinite) | a.eq(b)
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

          highest = x.max(axis: along, keepdims: true)
          shift = Gpuarr.where(highest.isfinite, highest, 0)
          logs = type.cast(NMath.log(NMath.exp(x - shift).sum(axis: along, keepdims: true)) + shift)
          shape.empty? ? logs[0] : logs.reshape!(*shape)
        end

        private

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
