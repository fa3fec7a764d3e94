# frozen_string_literal: true

module Gpuarr
  module Linalg
    class << self
      # The triangular factor of a positive definite matrix: +u.conj.transpose.dot(u)+, or +l.dot(l.conj.transpose)+.
      # @param a [NArray, Array] square
      # @param uplo [String] "U" or "L": the triangle that is read, and the factor that is given
      # @return [NArray]
      # @raise [LapackError] if the matrix is not positive definite
      # @example
      #   Linalg.cholesky([[4, 2], [2, 2]]).to_a # => [[2.0, 1.0], [0.0, 1.0]]
      def cholesky(a, uplo: "U")
        a = square(:cholesky, a)
        lower = lower?(:cholesky, uplo)
        Native.answer(:cholesky, lower, a.class, a) || cholesky_in_steps(a, lower)
      end
      alias cho_fact cholesky

      # Solves a system from the result of {cholesky}.
      # @param factor [NArray]
      # @param b [NArray, Array] as for {solve}
      # @param uplo [String] which factor it is
      # @return [NArray]
      # @example
      #   Linalg.cho_solve(Linalg.cholesky([[4, 2], [2, 2]]), [8, 6]).to_a # => [1.0, 2.0]
      def cho_solve(factor, b, uplo: "U")
        lower = lower?(:cho_solve, uplo)
        triangle = finite_triangle(:cho_solve, square(:cho_solve, factor), lower)
        check_diagonal(:cho_solve, triangle)
        solve_definite(:cho_solve, common_type(factor, b), lower ? triangle : adjoint(triangle), b)
      end

      # The inverse, from the result of {cholesky}.
      # @param factor [NArray]
      # @param uplo [String] which factor it is
      # @return [NArray] with both triangles filled
      # @example
      #   Linalg.cho_inv(Linalg.cholesky([[4, 2], [2, 2]])).to_a # => [[0.5, -0.5], [-0.5, 1.0]]
      def cho_inv(factor, uplo: "U")
        factor = square(:cho_inv, factor)
        cho_solve(factor, identity_for(factor), uplo:)
      end

      private

      def cholesky_in_steps(a, lower)
        return lower_factor(:cholesky, a.class, a, true).tril if lower

        flip(factor_of(:cholesky, a.class, flip(finite_triangle(:cholesky, a, false)))).triu
      end

      # Only the lower triangle of the result means anything.
      def lower_factor(name, type, a, lower)
        finite_triangle(name, a, lower)
        factor_of(name, type, lower ? a : adjoint(a))
      end

      def factor_of(name, type, a)
        factor, status = Native.linalg(:cholesky, type, a)
        check(name, status) { not_definite(_1) }
        factor
      end

      def solve_definite(name, type, factor, b)
        with_sides(name, factor, b) do |sides|
          Native.linalg(:lower_adjoint, type, factor, Native.linalg(:lower, type, factor, sides).first).first
        end
      end
    end
  end
end
