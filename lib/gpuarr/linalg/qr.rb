# frozen_string_literal: true

module Gpuarr
  module Linalg
    QR_MODES = { "reduce" => :qr_full, "economic" => :qr_thin, "r" => :r, "raw" => :r }.freeze
    RQ_MODES = { "full" => "reduce", "economic" => "economic", "r" => "r" }.freeze
    private_constant :QR_MODES, :RQ_MODES

    class << self
      # Factors an m by n matrix as +q.dot(r)+, with orthonormal columns in +q+ and +r+ upper triangular.
      # @param a [NArray, Array]
      # @param mode [String] "reduce" for an m by m +q+; "economic" for one of at most n columns; "r" for the m by n +r+
      #   alone; "raw" for LAPACK's reflectors and their factors
      # @return [Array(NArray, NArray), NArray] +[q, r]+
      # @example
      #   Linalg.qr([[3], [4]], mode: "economic").last.abs.to_a # => [[5.0]]
      def qr(a, mode: "reduce")
        kind = SmallArguments.word(mode).downcase
        routine = by_word(:qr, :mode, mode, QR_MODES)
        a = finite(:qr, matrix(:qr, a))
        packed, factors, q = Native.linalg(routine, a.class, a)
        return [packed.dup, factors] if kind == "raw"
        return packed.triu if kind == "r"

        [a.empty? ? q.eye : q.dup, (q.shape.last < a.shape[-2] ? packed[false, 0...q.shape.last, true] : packed).triu]
      end

      # Factors an m by n matrix as +r.dot(q)+, with orthonormal rows in +q+, and in +r+ an upper triangle whose
      # diagonal ends in the last corner.
      # @param a [NArray, Array]
      # @param mode [String] "full" for an n by n +q+; "economic" for one of at most m rows; "r" for the m by n +r+
      #   alone
      # @return [Array(NArray, NArray), NArray] +[r, q]+
      # @example
      #   Linalg.rq([[3, 4]], mode: "r").abs.to_a # => [[0.0, 5.0]]
      def rq(a, mode: "full")
        mode = by_word(:rq, :mode, mode, RQ_MODES)
        factors = qr(reversed_adjoint(finite(:rq, matrix(:rq, a))), mode:)
        mode == "r" ? reversed_adjoint(factors).dup : factors.reverse.map { reversed_adjoint(_1).dup }
      end

      private

      def reversed_adjoint(a) = adjoint(a).reverse(-2, -1)
    end
  end
end
