# frozen_string_literal: true

module Gpuarr
  module Linalg
    class << self
      # Solves +a.dot(x) == b+ for one banded matrix, given by its diagonals: +ab[u + i - j, j] == a[i, j]+. The
      # corners of +ab+ that stand for no element are not read.
      # @param l_u [Array(Integer, Integer)] the numbers of diagonals below and above the main one, +[l, u]+
      # @param ab [NArray, Array] of +l + u + 1+ rows
      # @param b [NArray, Array] as for {solve}
      # @return [NArray]
      # @raise [LapackError] if a pivot is zero
      # @example
      #   Linalg.solve_banded([1, 0], [[1, 1, 1], [-1, -1, 0]], [1, 1, 1]).to_a # => [1.0, 2.0, 3.0]
      def solve_banded(l_u, ab, b)
        unless (l_u in [Integer, Integer]) && l_u.min >= 0
          raise ArgumentError, "solve_banded: l_u must be two counts of diagonals, not #{Native.describe(l_u)}"
        end

        lower, upper = l_u
        packed = diagonals(:solve_banded, ab)
        unless packed.shape.first == lower + upper + 1
          raise NArray::ShapeError, "solve_banded: shape #{packed.shape} is not of #{lower} + #{upper} + 1 diagonals"
        end

        with_band_sides(:solve_banded, ab, b) do |typed, sides|
          band_of(:solve_banded, typed, upper).solve(:solve_banded, sides)
        end
      end

      # Solves a system whose matrix is banded and positive definite.
      # @param ab [NArray, Array] the diagonals of one triangle, as for {solve_banded}: the main one is the last row of
      #   the upper triangle, and the first row of the lower
      # @param b [NArray, Array] as for {solve}
      # @param lower [Boolean] which triangle it is
      # @return [NArray]
      # @raise [LapackError] if the matrix is not positive definite
      # @example
      #   Linalg.solveh_banded([[0, 2], [4, 2]], [8, 6]).to_a # => [1.0, 2.0]
      def solveh_banded(ab, b, lower: false)
        with_band_sides(:solveh_banded, ab, b) do |packed, sides|
          upper_band(:solveh_banded, packed, lower).cholesky(:solveh_banded).solve_factored(sides)
        end
      end

      # The {cholesky} factor of one banded matrix, by its diagonals.
      # @param a [NArray, Array] as for {solveh_banded}
      # @param uplo [String] "U" or "L": the triangle that is given, and that of the factor
      # @return [NArray] of the same shape
      # @raise [LapackError] if the matrix is not positive definite
      # @example
      #   Linalg.cholesky_banded([[0, 2], [4, 2]]).to_a # => [[0.0, 1.0], [2.0, 1.0]]
      def cholesky_banded(a, uplo: "U")
        lower = lower?(:cholesky_banded, uplo)
        a = diagonals(:cholesky_banded, a)
        on_host(a) do |packed|
          factor = upper_band(:cholesky_banded, packed, lower).cholesky(:cholesky_banded)
          (0..factor.upper).each_with_object(a.dup) do |offset, result|
            triangle_diagonal(result, offset, lower).store(factor.diagonal(offset).then { lower ? _1.conj : _1 })
          end
        end
      end

      # Solves a system from the result of {cholesky_banded}.
      # @param ab [NArray]
      # @param b [NArray, Array] as for {solve}
      # @param uplo [String] which factor it is
      # @return [NArray]
      # @example
      #   Linalg.cho_solve_banded(Linalg.cholesky_banded([[0, 2], [4, 2]]), [8, 6]).to_a # => [1.0, 2.0]
      def cho_solve_banded(ab, b, uplo: "U")
        lower = lower?(:cho_solve_banded, uplo)
        with_band_sides(:cho_solve_banded, ab, b) do |packed, sides|
          factor = upper_band(:cho_solve_banded, packed, lower)
          zero = factor.diagonal(0).eq(0).where.to_a.first
          raise LapackError, "cho_solve_banded: the matrix is singular: diagonal element #{zero} is zero" if zero

          factor.solve_factored(sides)
        end
      end

      private

      def diagonals(name, value)
        packed = unbatched(name, matrix(name, value))
        raise NArray::ShapeError, "#{name}: shape #{packed.shape} holds no diagonal" if packed.shape.first.zero?

        packed
      end

      # Yields the diagonals and one matrix of right-hand sides.
      def with_band_sides(name, ab, b, &)
        packed = diagonals(name, ab)
        type = common_type(ab, b)
        sides = finite(name, unbatched(name, array_of(b)))
        if sides.shape.first != packed.shape.last
          raise NArray::ShapeError,
                "#{name}: diagonals of shape #{packed.shape} do not match a right-hand side of #{sides.shape}"
        end
        solved = on_host(type.cast(packed), sides.ndim == 1 ? sides.expand_dims(1) : sides, &)
        type.cast(solved).reshape(*sides.shape)
      end

      def packed_diagonal(packed, upper, offset)
        packed[upper - offset, [offset, 0].max...(packed.shape.last + [offset, 0].min)]
      end

      def triangle_diagonal(packed, distance, lower)
        lower ? packed_diagonal(packed, 0, -distance) : packed_diagonal(packed, packed.shape.first - 1, distance)
      end

      def finite_band(name, packed, upper)
        return if all_finite?(packed)

        count, side = packed.shape
        rows = Int64.new(count, 1).seq(-upper) + Int64.new(side).seq
        finite(name, Gpuarr.where((rows >= 0) & (rows < side), packed, 0))
      end

      def band_of(name, packed, upper)
        count, side = packed.shape
        finite_band(name, packed, upper)
        Band.new(packed.class, side, count - 1 - upper, upper) { packed_diagonal(packed, upper, _1) }
      end

      # The upper triangle, or the adjoint of the lower.
      def upper_band(name, packed, lower)
        count, side = packed.shape
        return band_of(name, packed, count - 1) unless lower

        finite_band(name, packed, 0)
        Band.new(packed.class, side, 0, count - 1) { packed_diagonal(packed, 0, -_1).conj }
      end
    end
  end
end
