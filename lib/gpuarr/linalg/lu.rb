# frozen_string_literal: true

module Gpuarr
  module Linalg
    SOLVE_FORMS = { "N" => :lu_solve, "T" => :lu_solve_transposed, "C" => :lu_solve_adjoint }.freeze
    private_constant :SOLVE_FORMS

    class << self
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
        l = factors[false, 0...count].then { _1.tril(-1) + identity_for(_1) }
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
        routine = by_letter(:lu_solve, :trans, trans, SOLVE_FORMS)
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
        lu_solve(factors, pivots, identity_for(factors))
      end

      private

      def eliminated(name, a) = Native.linalg(:lu, a.class, finite(name, a))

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
