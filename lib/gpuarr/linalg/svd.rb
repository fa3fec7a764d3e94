# frozen_string_literal: true

module Gpuarr
  module Linalg
    SVD_JOBS = { "A" => :svd_full, "S" => :svd_thin, "N" => :svdvals }.freeze
    SVD_DRIVERS = /\A((ge)?s[dv]d|turbo)\z/i
    private_constant :SVD_JOBS, :SVD_DRIVERS

    class << self
      # Factors an m by n matrix as +(u * s).dot(vt)+, with orthonormal columns in +u+ and rows in +vt+.
      # @param a [NArray, Array]
      # @param driver [String] "svd" or "sdd", which are the same here
      # @param job [String] "A" for square +u+ and +vt+, "S" for as many vectors as values, "N" for +nil+ in their place
      # @return [Array(NArray, NArray, NArray)] +[s, u, vt]+, with the singular values +s+ from the largest down
      # @example
      #   Linalg.svd([[0, 2], [3, 0], [0, 0]], job: "S").map(&:shape) # => [[2], [3, 2], [2, 2]]
      def svd(a, driver: "svd", job: "A")
        check_driver(:svd, driver, SVD_DRIVERS)
        routine = by_letter(:svd, :job, job, SVD_JOBS)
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

      # The middle factor of a full {svd}.
      # @param s [NArray, Array] as many singular values as the shorter side
      # @param m [Integer] rows
      # @param n [Integer] columns
      # @return [NArray] of the class of +s+
      # @example
      #   Linalg.diagsvd(DFloat[3, 2], 2, 3).to_a # => [[3.0, 0.0, 0.0], [0.0, 2.0, 0.0]]
      def diagsvd(s, m, n)
        s = NArray.asarray(s)
        unless [m, n].all?(Integer) && s.shape.last == [m, n].min
          raise ArgumentError, "diagsvd: size of s must be equal to m or n, whichever is less: s has shape " \
                               "#{s.shape}, m is #{Native.describe(m)} and n is #{Native.describe(n)}"
        end
        s.class.zeros(*s.shape[0..-2], m, n).tap { _1.diagonal.store(s) unless s.empty? }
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

      def subspaces(name, routine, a, rcond)
        a = unbatched(name, matrix(name, a))
        s, u, vt = decomposed(name, routine, a)
        [count(significant(s, share(rcond) { rounding(a) })), u, vt]
      end

      def rounding(a) = a.shape.last(2).max * a.class::EPSILON

      def share(rcond)
        return yield if rcond.nil?
        return rcond.negative? ? yield : rcond if rcond in Float | Integer | Rational

        raise ArgumentError, "rcond must be real, not #{Native.describe(rcond)}"
      end

      def significant(s, share) = s.gt(s.empty? ? 0 : s[false, 0..0] * share)

      def count(kept) = kept.empty? ? filled(Int64.new(*kept.shape), 0) : kept.count_true(axis: -1)
    end
  end
end
