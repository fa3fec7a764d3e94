# frozen_string_literal: true

module Gpuarr
  module Linalg
    # The numerator of the exponential's Padé approximant of degree 13. Its denominator has the odd terms negated.
    PADE_TERMS = (1..13).each_with_object([1r]) { |k, terms| terms << terms.last * (14 - k) / (k * (27 - k)) }
                        .map(&:to_f).freeze
    # Up to this norm the approximant's backward error is below that of rounding (Higham, 2005).
    PADE_REACH = 5.37
    # Far from the hyperbolic tangent of any real or imaginary number, and no value that a problem would single out.
    TANGENT_POLE = Complex.polar(1.3, 0.9)
    private_constant :PADE_TERMS, :PADE_REACH, :TANGENT_POLE

    class << self
      # The matrix exponential, by scaling and squaring.
      # @param a [NArray, Array] square
      # @param ord [Integer] has no effect: the approximant always has the degree for full accuracy
      # @return [NArray]
      # @example
      #   Linalg.expm([[0, 2], [0, 0]]).to_a # => [[1.0, 2.0], [0.0, 1.0]]
      def expm(a, ord = 8)
        raise ArgumentError, "expm: #{Native.describe(ord)} is not an Integer" unless ord in Integer

        function_of(:expm, a) { exponential(_1) }
      end

      # The matrix sine.
      # @param a [NArray, Array] square
      # @return [NArray]
      # @example
      #   Linalg.sinm([[0, 2], [0, 0]])[0, 1] # => 2.0
      def sinm(a)
        function_of(:sinm, a) { complex?(_1) ? hyperbolic_sine(_1 * 1i) * -1i : less_identity(_1 * 1i).imag }
      end

      # The matrix cosine.
      # @param (see sinm)
      # @return [NArray]
      # @example
      #   Linalg.cosm([[0, 2], [0, 0]]).diagonal.to_a # => [1.0, 1.0]
      def cosm(a) = function_of(:cosm, a) { complex?(_1) ? hyperbolic_cosine(_1 * 1i) : exponential(_1 * 1i).real }

      # The matrix tangent.
      # @param (see sinm)
      # @return [NArray]
      # @example
      #   Linalg.tanm([[Math::PI / 4]])[0].round(12) # => 1.0
      def tanm(a)
        function_of(:tanm, a) do |matrix|
          turned = hyperbolic_tangent(matrix * 1i)
          complex?(matrix) ? turned * -1i : turned.imag
        end
      end

      # The matrix hyperbolic sine.
      # @param (see sinm)
      # @return [NArray]
      # @example
      #   Linalg.sinhm([[0, 2], [0, 0]])[0, 1] # => 2.0
      def sinhm(a) = function_of(:sinhm, a) { hyperbolic_sine(_1) }

      # The matrix hyperbolic cosine.
      # @param (see sinm)
      # @return [NArray]
      # @example
      #   Linalg.coshm([[0, 2], [0, 0]]).to_a # => [[1.0, 0.0], [0.0, 1.0]]
      def coshm(a) = function_of(:coshm, a) { hyperbolic_cosine(_1) }

      # The matrix hyperbolic tangent. It is accurate also where {sinhm} and {coshm} overflow.
      # @param (see sinm)
      # @return [NArray]
      # @example
      #   Linalg.tanhm([[1000, 0], [0, -1000]]).diagonal.round.to_a # => [1.0, -1.0]
      def tanhm(a) = function_of(:tanhm, a) { hyperbolic_tangent(_1) }

      private

      def function_of(name, value)
        a = finite(name, square(name, value))
        (a.empty? ? a : a.class.cast(yield(doubled(a)))).dup
      end

      # Squaring doubles the relative error of a triangle's diagonal, which is known, and so is put back each time.
      def exponential(a)
        counts, odd, even = approximant(a)
        lower = triangle_side(a)
        power = quotient(even + odd, even - odd, lower)
        doubling(counts) do |is_due, left|
          power = Gpuarr.where(is_due, power.dot(power), power)
          power.diagonal.store(NMath.exp(halved(a.diagonal, counts.clip(0, left)[false, 0]))) unless lower.nil?
        end
        power
      end

      # The exponential less the identity, which keeps the digits of a small matrix.
      def less_identity(a)
        counts, odd, even = approximant(a)
        power = quotient(odd * 2, even - odd, triangle_side(a))
        doubling(counts) { |is_due| power = Gpuarr.where(is_due, power.dot(power) + power * 2, power) }
        power
      end

      def hyperbolic_sine(a) = (less_identity(a) - less_identity(-a)) / 2

      def hyperbolic_cosine(a) = (exponential(a) + exponential(-a)) / 2

      # The approximant's odd part over its even part is the tangent of half the argument. The angle is doubled on that
      # fraction, whose parts are kept in range by a divisor that is singular only where the tangent is TANGENT_POLE.
      def hyperbolic_tangent(a)
        counts, odd, even = approximant(DComplex.cast(a) * 2)
        lower = triangle_side(a)
        doubling(counts) do |is_due|
          sine = quotient(odd, even - odd / TANGENT_POLE, lower)
          cosine = identity_for(a) + sine / TANGENT_POLE
          odd = Gpuarr.where(is_due, sine.dot(cosine) * 2, odd)
          even = Gpuarr.where(is_due, cosine.dot(cosine) + sine.dot(sine), even)
        end
        quotient(odd, even, lower).then { complex?(a) ? _1 : _1.real }
      end

      # Yields which matrices of the batch are due for a doubling, and how many doublings are left after it.
      def doubling(counts) = (counts.max.to_i - 1).downto(0) { yield counts > _1, _1 }

      # Whether the matrices are lower triangles or upper ones, or nil if neither.
      def triangle_side(a) = [false, true].find { (_1 ? a.triu(1) : a.tril(-1)).eq(0).all? }

      def quotient(above, below, lower) = lower.nil? ? solve(below, above) : solve_triangular(below, above, lower:)

      # How often each matrix was halved, and the odd and even parts of the approximant's numerator there.
      def approximant(a)
        counts = halvings(a)
        a = halved(a, counts)
        powers = [identity_for(a), second = a.dot(a), fourth = second.dot(second), fourth.dot(second)]
        even, odd = [0, 1].map do |parity|
          terms = PADE_TERMS.values_at(*parity.step(13, 2))
          powers.last.dot(combination(powers.drop(1), terms.drop(4))) + combination(powers, terms)
        end
        [counts, a.dot(odd), even]
      end

      def halved(a, counts) = a * NMath.ldexp(counts.new_ones, -counts)

      def combination(powers, terms) = powers.zip(terms).map { _1 * _2 }.reduce(:+)

      # The approximant's error starts with the 27th power. The 27th root of that power's norm, for the magnitudes, can
      # be far below the matrix's own norm, and each needless halving costs accuracy (Al-Mohy and Higham, 2009).
      def halvings(a)
        sizes = a.abs
        sums = sizes.sum(axis: -1, keepdims: true)
        logarithms = DFloat.zeros(*a.shape[0..-3], 1, 1)
        return logarithms if sums.max <= PADE_REACH

        27.times do
          largest = sums.max(axis: -2, keepdims: true).clip(Float::MIN, Float::MAX)
          logarithms += NMath.log2(largest)
          sums = sizes.dot((sums / largest).clip(0, 1))
        end
        (logarithms / 27 - Math.log2(PADE_REACH)).ceil.clip(0, nil)
      end
    end
  end
end
