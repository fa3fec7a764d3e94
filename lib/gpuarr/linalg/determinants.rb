# frozen_string_literal: true

module Gpuarr
  module Linalg
    class << self
      # The determinant.
      # @param a [NArray, Array] square
      # @return [Numeric, NArray] an array for a batch
      # @example
      #   Linalg.det([[0, 2], [4, 1]]) # => -8.0
      def det(a)
        a = square(:det, a)
        Native.answer(:det, nil, a.class, a) || det_in_steps(a)
      end

      # The determinant as a sign and a logarithm, which do not overflow.
      # @param a [NArray, Array] square
      # @return [Array(Numeric, Float), Array(NArray, NArray)] the sign, which for complex numbers is a phase, and the
      #   logarithm of the magnitude: 0 and -Infinity for a singular matrix
      # @example
      #   Linalg.slogdet([[0, 1], [1, 0]]) # => [-1.0, 0.0]
      def slogdet(a)
        a = square(:slogdet, a)
        Native.answer(:slogdet, nil, a.class, a) || slogdet_in_steps(a)
      end

      private

      def det_in_steps(a)
        pivots, signs = pivots_and_signs(:det, a)
        return filled(pivots, 1) if pivots.empty?

        product = pivots.prod(axis: -1) * signs + 0
        product.is_a?(Numeric) && product.finite? && !product.zero? ? product : mended(product, pivots, signs)
      end

      # Partial products can overflow or vanish where the whole does not. A sum of logarithms cannot.
      def mended(product, pivots, signs)
        sign, logarithm = sign_and_logarithm(pivots, signs)
        product = pivots.class.cast(product)
        whole = pivots.class.cast(sign) * NMath.exp(real_type(pivots).cast(logarithm))
        is_kept = (product.isfinite & product.ne(0)) | whole.isnan
        plain(Gpuarr.where(is_kept, product, whole + 0)) # A determinant of zero has no sign.
      end

      def slogdet_in_steps(a) = sign_and_logarithm(*pivots_and_signs(:slogdet, a))

      def sign_and_logarithm(pivots, signs)
        sizes = pivots.abs
        return [filled(pivots, 1), filled(sizes, 0)] if pivots.empty?

        [Gpuarr.where(sizes.eq(0), 0, pivots / sizes).prod(axis: -1) * signs + 0, NMath.log(sizes).sum(axis: -1)]
      end

      # The diagonal of U, and the sign of the permutation.
      def pivots_and_signs(name, a)
        return [a.class.zeros(*a.shape[0..-2]), 1] if finite(name, a).empty?

        factors, pivots = Native.linalg(:lu, a.class, flip(a))
        exchanges = pivots.ne(Int32.new(a.shape.last).seq(1)).count_true(axis: -1)
        [factors.diagonal, exchanges % 2 * -2 + 1]
      end
    end
  end
end
