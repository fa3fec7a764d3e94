# frozen_string_literal: true

module Gpuarr
  module Linalg
    QR_MODES = { "reduce" => :qr_full, "economic" => :qr_thin, "r" => :r, "raw" => :r }.freeze
    private_constant :QR_MODES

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
        routine = QR_MODES.fetch(kind) do
          raise ArgumentError, "qr: #{Native.describe(mode)} is not one of #{QR_MODES.keys}"
        end
        a = finite(:qr, matrix(:qr, a))
        packed, factors, q = Native.linalg(routine, a.class, a)
        return [packed.dup, factors] if kind == "raw"
        return packed.triu if kind == "r"

        [a.empty? ? q.eye : q.dup, (q.shape.last < a.shape[-2] ? packed[false, 0...q.shape.last, true] : packed).triu]
      end
    end
  end
end
