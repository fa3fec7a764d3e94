# frozen_string_literal: true

module Gpuarr
  module Linalg
    QR_MODES = { "reduce" => :qr_full, "economic" => :qr_thin, "r" => :r, "raw" => :r }.freeze
    SVD_JOBS = { "A" => :svd_full, "S" => :svd_thin, "N" => :svdvals }.freeze
    SVD_DRIVERS = /\A((ge)?s[dv]d|turbo)\z/i
    LSTSQ_DRIVERS = /\A(ge)?ls[dsy]\z/i
    private_constant :QR_MODES, :SVD_JOBS, :SVD_DRIVERS, :LSTSQ_DRIVERS

    class << self
      # Factors an m by n matrix as +q.dot(r)+, with orthonormal columns in +q+ and +r+ upper triangular.
      # @param a [NArray, Array]
      # @param mode [String] "reduce" for an m by m +q+; "economic" for one of at most n columns; "r" for the m by n +r+
      #   alone; "raw" for LAPACK's reflectors and their factors
      # @return [Array(NArray, NArray), NArray] +[q, r]+
      # @example
      #   Linalg.qr([[3], [4]], mode: "economic").last.abs.to_a # => [[5.0]]
      def qr(a, mode: "reduce")
        kind = Options.word(mode).downcase
        routine = QR_MODES.fetch(kind) do
          raise ArgumentError, "qr: #{Native.describe(mode)} is not one of #{QR_MODES.keys}"
        end
        a = finite(:qr, matrix(:qr, a))
        packed, factors, q = Native.linalg(routine, a.class, a)
        return [packed.dup, factors] if kind == "raw"
        return packed.triu if kind == "r"

        [a.empty? ? q.eye : q.dup, (q.shape.last < a.shape[-2] ? packed[false, 0...q.shape.last, true] : packed).triu]
      end

      # Factors an m by n matrix as +(u * s).dot(vt)+, with orthonormal columns in +u+ and rows in +vt+.
      # @param a [NArray, Array]
      # @param driver [String] "svd" or "sdd", which are the same here
      # @param job [String] "A" for square +u+ and +vt+, "S" for as many vectors as values, "N" for +nil+ in their place
      # @return [Array(NArray, NArray, NArray)] +[s, u, vt]+, with the singular values +s+ from the largest down
      # @example
      #   Linalg.svd([[0, 2], [3, 0], [0, 0]], job: "S").map(&:shape) # => [[2], [3, 2], [2, 2]]
      def svd(a, driver: "svd", job: "A")
        check_driver(:svd, driver, SVD_DRIVERS)
        routine = SVD_JOBS[Options.word(job)[0]&.upcase]
        raise ArgumentError, "svd: job must be \"A\", \"S\" or \"N\", not #{Native.describe(job)}" unless routine

        s, u, vt = decomposed(:svd, routine, matrix(:svd, a))
        routine == :svdvals ? [s, nil, nil] : [s, u.dup, vt.dup]
      end

      # The singular values, from the largest down.
      # @param a [NArray, Array]
      # @param driver [String] as for {svd}
      # @return [NArray]
      # @example
      #   Linalg.svdvals([[0, 2], [3, 0]]).round.to_a # => [3.0, 2.0]
      def svdvals(a, driver: "svd")
        check_driver(:svdvals, driver, SVD_DRIVERS)
        decomposed(:svdvals, :svdvals, matrix(:svdvals, a)).first
      end

      # The number of singular values above a tolerance.
      # @param a [NArray, Array]
      # @param tol [Numeric, nil] by default the largest value, times the longer side, times the class's +EPSILON+
      # @param driver [String] as for {svd}
      # @return [Integer, NArray] an array for a batch
      # @example
      #   Linalg.matrix_rank([[1, 2], [2, 4]]) # => 1
      def matrix_rank(a, tol: nil, driver: "svd")
        check_driver(:matrix_rank, driver, SVD_DRIVERS)
        a = array_of(a)
        return finite(:matrix_rank, a).ne(0).count_true.clamp(0, 1) if a.ndim < 2

        s, = decomposed(:matrix_rank, :svdvals, a)
        count(tol ? s > tol : significant(s, rounding(a)))
      end

      # The Moore-Penrose pseudo-inverse.
      # @param a [NArray, Array]
      # @param driver [String] any of {svd} or {lstsq}, which are the same here
      # @param rcond [Numeric, nil] singular values up to this share of the largest count as zero; by default
      #   +EPSILON+ times 1e6, or 1e3 in single precision
      # @return [NArray]
      # @example
      #   Linalg.pinv([[2, 0], [0, 0]]).to_a # => [[0.5, 0.0], [0.0, 0.0]]
      def pinv(a, driver: "svd", rcond: nil)
        check_driver(:pinv, driver, LSTSQ_DRIVERS) unless SVD_DRIVERS.match?(Options.word(driver))
        s, u, vt = decomposed(:pinv, :svd_thin, matrix(:pinv, a))
        kept = significant(s, share(rcond) { (s.is_a?(SFloat) ? 1e3 : 1e6) * s.class::EPSILON })
        (adjoint(vt) * Gpuarr.where(kept, 1 / s, 0).expand_dims(-2)).dot(adjoint(u))
      end

      # The shortest +x+ that brings +a.dot(x)+ closest to +b+.
      # @param a [NArray, Array] m by n
      # @param b [NArray, Array] as for {solve}
      # @param driver [String] "lsd", "lss" or "lsy", which are the same here
      # @param rcond [Numeric, nil] as for {pinv}; if negative or +nil+, +EPSILON+ times the longer side
      # @return [Array] +[x, residuals, rank, s]+. The residuals are the sums of squares for each right-hand side, or
      #   +nil+ unless m > n and the rank is n; a batch has them whatever its ranks. +s+ is the singular values.
      # @example
      #   Linalg.lstsq([[1], [1]], [1, 3]).first.round.to_a # => [2.0]
      def lstsq(a, b, driver: "lsd", rcond: -1)
        check_driver(:lstsq, driver, LSTSQ_DRIVERS)
        type = common_type(a, b)
        a = matrix(:lstsq, a)
        *, rows, columns = a.shape
        cutoff = share(rcond) { [rows, columns].max * type::EPSILON }.to_f
        fit = Native.answer(:lstsq, cutoff, type, a, array_of(b)) || fit_in_steps(type.cast(a), b, cutoff)
        x, misses, rank, s = fit
        [x, (misses if rows > columns && (a.ndim > 2 || rank == columns)), rank, s]
      end

      # An orthonormal basis, in columns, for the range of one matrix.
      # @param a [NArray, Array]
      # @param rcond [Numeric, nil] as for {lstsq}
      # @return [NArray]
      # @example
      #   Linalg.orth([[1, 2], [2, 4]]).shape # => [2, 1]
      def orth(a, rcond: -1)
        rank, u, = subspaces(:orth, :svd_thin, a, rcond)
        rank.zero? ? u.class.zeros(u.shape.first, 0) : u[true, 0...rank].dup
      end

      # An orthonormal basis, in columns, for the vectors that one matrix takes to zero.
      # @param (see orth)
      # @return [NArray]
      # @example
      #   Linalg.null_space([[1, 0, 0]]).shape # => [3, 2]
      def null_space(a, rcond: -1)
        *, rows, columns = matrix(:null_space, a).shape
        rank, _, vt = subspaces(:null_space, rows < columns ? :svd_full : :svd_thin, a, rcond)
        rank == columns ? vt.class.zeros(columns, 0) : adjoint(vt[rank.., true]).dup
      end

      private

      def decomposed(name, routine, a) = Native.answer(routine, nil, a.class, a) || svd_in_steps(name, routine, a)

      # The routine takes no wide matrix, and reads the transpose of a square one where it lies.
      def svd_in_steps(name, routine, a)
        *, rows, columns = finite(name, a).shape
        s, u, vt, status = Native.linalg(routine, a.class, rows > columns ? a : flip(a))
        check_convergence(name, status)
        [u, vt].each(&:eye) if a.empty?
        rows > columns ? [s, u, vt] : [s, flip(vt), flip(u)]
      end

      def fit_in_steps(a, b, cutoff)
        s, u, vt = decomposed(:lstsq, :svd_thin, a)
        kept = significant(s, cutoff)
        weights = Gpuarr.where(kept, 1 / s, 0).expand_dims(-1)
        x = with_sides(:lstsq, a, b) { adjoint(vt).dot(adjoint(u).dot(a.class.cast(_1)) * weights) }
        [x, (residuals(a, array_of(b), x) if a.shape[-2] > a.shape[-1]), count(kept), s]
      end

      def subspaces(name, routine, a, rcond)
        a = matrix(name, a)
        raise NArray::ShapeError, "#{name}: expected one matrix, not shape #{a.shape}" if a.ndim > 2

        s, u, vt = decomposed(name, routine, a)
        [count(significant(s, share(rcond) { rounding(a) })), u, vt]
      end

      def rounding(a) = a.shape.last(2).max * a.class::EPSILON

      def share(rcond)
        return yield if rcond.nil?

        unless rcond in Float | Integer | Rational
          raise ArgumentError,
                "rcond must be real, not #{Native.describe(rcond)}"
        end

        rcond.negative? ? yield : rcond
      end

      def significant(s, share) = s.gt(s.empty? ? 0 : s[false, 0..0] * share)

      def count(kept) = kept.empty? ? filled(Int64.new(*kept.shape), 0) : kept.count_true(axis: -1)

      def residuals(a, b, x)
        misses = (b.ndim == 1 ? a.dot(x.expand_dims(-1))[false, 0] : a.dot(x)) - b
        squares = (b.ndim == 1 ? misses : flip(misses)).abs.square
        squares.empty? ? filled(squares, 0) : squares.sum(axis: -1)
      end
    end
  end
end
