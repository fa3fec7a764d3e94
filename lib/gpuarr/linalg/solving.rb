# frozen_string_literal: true

module Gpuarr
  module Linalg
    SOLVE_FORMS = { "N" => :lu_solve, "T" => :lu_solve_transposed, "C" => :lu_solve_adjoint }.freeze
    GENERAL_DRIVERS = %w[gen getrf].freeze
    private_constant :SOLVE_FORMS, :GENERAL_DRIVERS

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
        identity = a.class.eye(a.shape.last)
        return solve_by(:inv, a, identity, driver, uplo) unless GENERAL_DRIVERS.include?(driver)

        factors, pivots = factors_of_transpose(:inv, a.class, a)
        flip(Native.linalg(:lu_solve, a.class, factors, identity.transpose, pivots).first).dup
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

      # The determinant.
      # @param a [NArray, Array] square
      # @return [Numeric, NArray] an array for a batch
      # @example
      #   Linalg.det([[0, 2], [4, 1]]) # => -8.0
      def det(a)
        pivots, signs = pivots_and_signs(:det, a)
        return filled(pivots, 1) if pivots.empty?

        pivots.prod(axis: -1) * signs + 0 # A determinant of zero has no sign.
      end

      # The determinant as a sign and a logarithm, which do not overflow.
      # @param a [NArray, Array] square
      # @return [Array(Numeric, Float), Array(NArray, NArray)] the sign, which for complex numbers is a phase, and the
      #   logarithm of the magnitude: 0 and -Infinity for a singular matrix
      # @example
      #   Linalg.slogdet([[0, 1], [1, 0]]) # => [-1.0, 0.0]
      def slogdet(a)
        pivots, signs = pivots_and_signs(:slogdet, a)
        sizes = pivots.abs
        return [filled(pivots, 1), filled(sizes, 0)] if pivots.empty?

        [Gpuarr.where(sizes.eq(0), 0, pivots / sizes).prod(axis: -1) * signs + 0, NMath.log(sizes).sum(axis: -1)]
      end

      # Factors any matrix as +p.dot(l).dot(u)+: a permutation, a lower triangle with ones on its diagonal, and an
      # upper triangle.
      # @param a [NArray, Array]
      # @param permute_l [Boolean] whether to give +[p.dot(l), u]+
      # @return [Array<NArray>] +[p, l, u]+
      # @example
      #   Linalg.lu([[1, 2], [2, 2]]).last.to_a # => [[2.0, 2.0], [0.0, 1.0]]
      def lu(a, permute_l: false)
        factors, pivots = eliminated(:lu, matrix(:lu, a))
        *, rows, columns = factors.shape
        count = [rows, columns].min
        l = factors[false, 0...count].tril(-1) + factors.class.new(rows, count).eye
        u = factors[false, 0...count, true].triu
        order = row_order(pivots, rows)
        return [permuted_rows(l, order), u] if permute_l

        [factors.real.class.cast(order.expand_dims(-2).eq(Int32.new(rows, 1).seq)), l, u]
      end

      # The factors of {lu} as LAPACK packs them, for {lu_solve} and {lu_inv}.
      # @param a [NArray, Array]
      # @return [Array(NArray, Int32)] both triangles in one matrix, and the row, from 1, that each step exchanged
      # @example
      #   Linalg.lu_fact([[1, 2], [2, 2]]).map(&:to_a) # => [[[2.0, 2.0], [0.5, 1.0]], [2, 2]]
      def lu_fact(a) = eliminated(:lu_fact, matrix(:lu_fact, a)).first(2).map(&:dup)

      # Solves a system from the results of {lu_fact}.
      # @param factors [NArray]
      # @param pivots [Int32]
      # @param b [NArray, Array] as for {solve}
      # @param trans [String] "N" for the matrix, "T" for its transpose, "C" for its conjugate transpose
      # @return [NArray]
      # @example
      #   Linalg.lu_solve(*Linalg.lu_fact([[1, 2], [2, 2]]), [5, 6]).to_a # => [1.0, 2.0]
      def lu_solve(factors, pivots, b, trans: "N")
        routine = SOLVE_FORMS[Options.word(trans)[0]&.upcase]
        unless routine
          raise ArgumentError,
                "lu_solve: trans must be \"N\", \"T\" or \"C\", not #{Native.describe(trans)}"
        end

        type = common_type(factors, b)
        factors = finite(:lu_solve, square(:lu_solve, factors))
        check_diagonal(:lu_solve, factors)
        with_sides(:lu_solve, factors, b) { Native.linalg(routine, type, factors, _1, Int32.cast(pivots)).first }
      end

      # The inverse, from the results of {lu_fact}.
      # @param factors [NArray]
      # @param pivots [Int32]
      # @return [NArray]
      # @example
      #   Linalg.lu_inv(*Linalg.lu_fact([[2, 0], [0, 4]])).to_a # => [[0.5, 0.0], [0.0, 0.25]]
      def lu_inv(factors, pivots)
        factors = square(:lu_inv, factors)
        lu_solve(factors, pivots, factors.class.eye(factors.shape.last))
      end

      private

      def solve_by(name, a, b, driver, uplo)
        system = square(name, a)
        type = common_type(a, b)
        unless GENERAL_DRIVERS.include?(driver)
          check_driver(name, driver, /\A(gen?|sym?|her?|pos?)(sv|tr[fi])?\z/i)
          kind = Options.word(driver)[0].downcase
          return solve_definite(name, type, lower_factor(name, type, system, lower?(name, uplo)), b) if kind == "p"

          system = mirrored(system, lower?(name, uplo), conjugated: kind == "h") unless kind == "g"
        end
        with_sides(name, system, b) do |sides|
          factors, pivots = factors_of_transpose(name, type, system)
          Native.linalg(:lu_solve_transposed, type, factors, sides, pivots).first
        end
      end

      # The transpose of a row-major matrix is read where it lies.
      def factors_of_transpose(name, type, a)
        Native.linalg(:lu, type, flip(finite(name, a))).tap do |*, status|
          check(name, status) { "is singular: pivot #{_1} is zero" }
        end
      end

      def eliminated(name, a) = Native.linalg(:lu, a.class, finite(name, a))

      def check_diagonal(name, triangle)
        return if triangle.empty? || triangle.diagonal.ne(0).all?

        zeros = Int32.cast(triangle.diagonal.eq(0))
        status = (zeros.argmax(axis: -1) + 1) * zeros.max(axis: -1)
        check(name, Int32.cast(status)) { "is singular: diagonal element #{_1 - 1} is zero" }
      end

      # The diagonal of U, and the sign of the permutation.
      def pivots_and_signs(name, a)
        a = finite(name, square(name, a))
        return [a.class.zeros(*a.shape[0..-2]), 1] if a.empty?

        factors, pivots = Native.linalg(:lu, a.class, flip(a))
        exchanges = pivots.ne(Int32.new(a.shape.last).seq(1)).count_true(axis: -1)
        [factors.diagonal, exchanges % 2 * -2 + 1]
      end

      # The result of reducing the last axis of an empty array.
      def filled(array, value) = plain(array.class.new(*array.shape[0..-2]).fill(value))

      # For each row of the factors, the row of the matrix that it came from.
      def row_order(pivots, rows)
        *batch, count = pivots.shape
        return Int32.new(*batch, rows).store(Int32.new(rows).seq) if pivots.empty?

        orders = pivots.reshape(nil, count).to_a.map do |exchanges|
          exchanges.each_with_index.with_object([*0...rows]) do |(pivot, step), order|
            order[step], order[pivot - 1] = order[pivot - 1], order[step]
          end
        end
        Int32.cast(orders).reshape(*batch, rows)
      end

      def permuted_rows(l, order)
        l.empty? ? l : l.reshape(nil, l.shape.last)[order.sort_index(axis: -1).flatten, true].reshape(*l.shape)
      end
    end
  end
end
