# frozen_string_literal: true

module Gpuarr
  module Linalg
    GENERAL_DRIVERS = %w[gen getrf].freeze
    private_constant :GENERAL_DRIVERS

    class << self
      # Solves +a.dot(x) == b+.
      # @param a [NArray, Array] square
      # @param b [NArray, Array] a vector, or a matrix with one right-hand side in each column
      # @param driver [String] "gen"; or "sym", "her" or "pos" to read one triangle of a symmetric, Hermitian or
      #   positive definite matrix
      # @param uplo [String] that triangle, "U" or "L"
      # @return [NArray]
      # @raise [LapackError] if a pivot is zero
      # @example
      #   Linalg.solve([[1, 1], [0, 2]], [3, 4]).to_a # => [1.0, 2.0]
      def solve(a, b, driver: "gen", uplo: "U") = solve_by(:solve, a, b, driver, uplo)

      # The inverse of a matrix.
      # @param a [NArray, Array] square
      # @param driver [String] as for {solve}, or a LAPACK routine such as "getrf" or "potrf"
      # @param uplo [String] as for {solve}
      # @return [NArray]
      # @raise [LapackError] if a pivot is zero
      # @example
      #   Linalg.inv([[2, 0], [0, 4]]).to_a # => [[0.5, 0.0], [0.0, 0.25]]
      def inv(a, driver: "getrf", uplo: "U")
        a = square(:inv, a)
        return solve_by(:inv, a, identity_for(a), driver, uplo) unless GENERAL_DRIVERS.include?(driver)

        Native.answer(:inv, nil, a.class, a) || inverse_from(a, *factors_of_transpose(:inv, a.class, a))
      end

      # Solves a system whose matrix is triangular. The other triangle is not read.
      # @param a [NArray, Array] square
      # @param b [NArray, Array] as for {solve}
      # @param lower [Boolean]
      # @return [NArray]
      # @raise [LapackError] if the diagonal has a zero
      # @example
      #   Linalg.solve_triangular([[2, 0], [1, 1]], [2, 3], lower: true).to_a # => [1.0, 2.0]
      def solve_triangular(a, b, lower: false)
        triangle = finite_triangle(:solve_triangular, square(:solve_triangular, a), lower)
        check_diagonal(:solve_triangular, triangle)
        routine = lower ? :upper_transposed : :lower_transposed
        type = common_type(a, b)
        with_sides(:solve_triangular, triangle, b) { Native.linalg(routine, type, flip(triangle), _1).first }
      end

      private

      def solve_by(name, a, b, driver, uplo)
        system = square(name, a)
        type = common_type(a, b)
        unless GENERAL_DRIVERS.include?(driver)
          check_driver(name, driver, /\A(gen?|sym?|her?|pos?)(sv|tr[fi])?\z/i)
          kind = SmallArguments.word(driver)[0].downcase
          return solve_definite(name, type, lower_factor(name, type, system, lower?(name, uplo)), b) if kind == "p"

          system = mirrored(system, lower?(name, uplo), conjugated: kind == "h") unless kind == "g"
        end
        Native.answer(:solve, nil, type, system, array_of(b)) || solve_in_steps(name, type, system, b)
      end

      def solve_in_steps(name, type, a, b)
        with_sides(name, a, b) do |sides|
          factors, pivots = factors_of_transpose(name, type, a)
          Native.linalg(:lu_solve_transposed, type, factors, sides, pivots).first
        end
      end

      def inverse_from(a, factors, pivots, _status)
        flip(Native.linalg(:lu_solve, a.class, factors, flip(identity_for(a)), pivots).first).dup
      end

      # The transpose of a row-major matrix is read where it lies.
      def factors_of_transpose(name, type, a)
        Native.linalg(:lu, type, flip(finite(name, a))).tap do |*, status|
          check(name, status) { "is singular: pivot #{_1} is zero" }
        end
      end
    end
  end
end
