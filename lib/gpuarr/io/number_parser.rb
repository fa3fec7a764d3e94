# frozen_string_literal: true

module Gpuarr
  # Reads one cell of a table.
  # @api private
  module NumberParser
    INTEGER = /\A *[-+]?\d+ *\z/
    DECIMAL = /\A *[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)? *\z/
    WORDS = { "true" => true, "false" => false, "nil" => nil }.freeze
    NOT_FINITE = /\A(?<sign>[-+]?)(?:(?<nan>nan)|inf(?:inity)?)\z/i
    # NumPy prints "1." and "1.e-05", which Ruby before 3.4 does not read.
    BARE_POINT = /(?<=\d)\.(?=e|\z)/i
    # Without one of these prefixes an integer is decimal, though Ruby would take "010" for octal.
    RADIX = /\A[-+]?0[box]/i
    # Unlike a comma, a point or a plain space, these marks can mean nothing else within a cell.
    GROUPED = /\A[-+]?\d{1,3}(?:['\u2019\u00A0\u2009\u202F]\d{3})+(?:\.\d+)?\z/

    class << self
      # The cell's value, or else what the block gives for the reason why it has none: nil if it is empty.
      def read(cell)
        return cell.to_i if INTEGER.match?(cell)
        return cell.to_f if DECIMAL.match?(cell)

        token = cell.strip.sub(/\A"(.*)"\z/, '\1').strip
        rare_number(token) || WORDS.fetch(token.downcase) { yield problem(token) }
      end

      private

      def rare_number(token)
        if (match = NOT_FINITE.match(token))
          match[:nan] ? Float::NAN : Float::INFINITY * "#{match[:sign]}1".to_i
        elsif token.end_with?("i")
          Complex(token, exception: false)
        else
          token = token.delete("^-0-9.") if GROUPED.match?(token)
          Integer(token, RADIX.match?(token) ? 0 : 10, exception: false) ||
            Float(token.sub(BARE_POINT, ""), exception: false)
        end
      end

      def problem(token)
        "cannot read #{token[0, 40].inspect} as a number#{advice(token)}" unless token.empty?
      end

      def advice(token)
        case token
        when /,/ then '; if commas separate the values, pass split1d: ",", and otherwise write numbers as 1234.5'
        when /\d[[:space:]]+[-+]?\d/ then "; write digits without groups, or pass another split1d:"
        when /\A"\d+\z/ then "; write numbers without commas, as 1234.5"
        when /\A\P{N}*\z/ then "; remove headings and comments, and write nan for a missing value"
        end
      end
    end
  end
  private_constant :NumberParser
end
