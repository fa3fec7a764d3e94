# frozen_string_literal: true

module Gpuarr
  module Linalg
    LSTSQ_DRIVERS = /\A(ge)?ls[dsy]\z/i
    private_constant :LSTSQ_DRIVERS

    class << self
      # The Moore-Penrose pseudo-inverse.
      # @param a [NArray, Array]
      # @param driver [String] any of {svd} or {lstsq}, which are the same here
      # @param rcond [Numeric, nil] singular values up to this share of the largest count as zero; if negative or
      #   +nil+, +EPSILON+ times the longer side
      # @return [NArray]
      # @example
      #   Linalg.pinv([[2, 0], [0, 0]]).to_a # => [[0.5, 0.0], [0.0, 0.0]]
      def pinv(a, driver: "svd", rcond: nil)
        check_driver(:pinv, driver, LSTSQ_DRIVERS) unless SVD_DRIVERS.match?(SmallArguments.word(driver))
        a = matrix(:pinv, a)
        s, u, vt = decomposed(:pinv, :svd_thin, a)
        kept = significant(s, share(rcond) { rounding(a) })
        (adjoint(vt) * Gpuarr.where(kept, 1 / s, 0).expand_dims(-2)).dot(adjoint(u))
      end

      # The shortest +x+ that brings +a.dot(x)+ closest to +b+.
      # @param a [NArray, Array] m by n
      # @param b [NArray, Array] as for {solve}
      # @param driver [String] "lsd", "lss" or "lsy", which are the same here
      # @param rcond [Numeric, nil] as for {pinv}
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

      private

      def fit_in_steps(a, b, cutoff)
        s, u, vt = decomposed(:lstsq, :svd_thin, a)
        kept = significant(s, cutoff)
        weights = Gpuarr.where(kept, 1 / s, 0).expand_dims(-1)
        x = with_sides(:lstsq, a, b) { adjoint(vt).dot(adjoint(u).dot(a.class.cast(_1)) * weights) }
        [x, (residuals(a, array_of(b), x) if a.shape[-2] > a.shape[-1]), count(kept), s]
      end

      def residuals(a, b, x)
        misses = (b.ndim == 1 ? a.dot(x.expand_dims(-1))[false, 0] : a.dot(x)) - b
        squares = (b.ndim == 1 ? misses : flip(misses)).abs.square
        squares.empty? ? filled(squares, 0) : squares.sum(axis: -1)
      end
    end
  end
end
