# frozen_string_literal: true

module Gpuarr
  # Reads the tables of literals that {NArray.parse} takes.
  # @api private
  class Parser
    WORDS = { "true" => true, "false" => false, "nil" => nil }.freeze
    NOT_FINITE = /\A(?<sign>[-+]?)(?:(?<nan>nan)|inf(?:inity)?)\z/i
    # NumPy prints "1." and "1.e-05", which Ruby before 3.4 does not read.
    BARE_POINT = /(?<=\d)\.(?=e|\z)/i

    def initialize(text, value_separator, row_separator, matrix_separator)
      @text = tidy(text)
      matrices = @text.split(matrix_separator).map do |matrix|
        rows = matrix.split(row_separator).map { |row| row.split(value_separator).map(&:strip).reject(&:empty?) }
        rows.reject(&:empty?)
      end
      @matrices = matrices.reject(&:empty?)
    end

    # The values as nested Arrays.
    def values
      matrices = @matrices.map { |rows| rows.map { |row| row.map { |token| literal(token) } } }
      check_lengths(@matrices.flatten(1), "row", "values")
      check_lengths(@matrices, "matrix", "rows", " (a blank line starts a new matrix)")
      check_semicolons
      matrices.size == 1 ? matrices.first : matrices
    end

    private

    # Undoes what editors and web pages do to text: byte order marks, other line ends, special spaces and minus signs.
    def tidy(text)
      raise TypeError, "parse takes a String, not a #{text.class}" unless text.respond_to?(:to_str)

      text = text.to_str
      text = text.dup.force_encoding(Encoding::UTF_8) if [Encoding::BINARY, Encoding::US_ASCII].include?(text.encoding)
      text = text.encode(Encoding::UTF_8, invalid: :replace, undef: :replace).delete_prefix("\uFEFF")
      text.gsub(/\r\n?/, "\n").tr("\u2212\u00A0", "- ")
    end

    def literal(token)
      Integer(token, exception: false) || Float(token, exception: false) || WORDS.fetch(token) do
        rare_number(token) || refuse(token, "cannot read #{token[0, 40].inspect} as a number#{advice(token)}")
      end
    end

    def rare_number(token)
      if (match = NOT_FINITE.match(token))
        match[:nan] ? Float::NAN : Float::INFINITY * "#{match[:sign]}1".to_i
      elsif token.end_with?("i")
        Complex(token, exception: false)
      else
        Float(token.sub(BARE_POINT, ""), exception: false)
      end
    end

    def advice(token) = token.include?(",") ? '; if commas separate the values, pass split1d: ","' : ""

    def check_lengths(groups, group, members, hint = "")
      expected = groups.first&.size
      odd = groups.find { |other| other.size != expected }
      return unless odd

      refuse(odd.flatten.first, "expected #{expected} #{members} as in the first #{group}, not #{odd.size}#{hint}")
    end

    # A spreadsheet's "1;2\n3;4" would otherwise be read as one column, since a semicolon ends a row.
    def check_semicolons
      rows = @matrices.flatten(1)
      return unless rows.first&.one? && @text.each_line.count { |line| line.match?(/;\s*\S/) } > 1

      refuse(rows.first.first, 'if semicolons separate the values, pass split1d: ";", split2d: "\n"; ' \
                               "for one column, put each value on its own line")
    end

    def refuse(token, problem)
      raise ArgumentError, "line #{line_of(token)}: #{problem}"
    end

    # Finds this very token, not an equal one, by walking the text past those before it.
    def line_of(token)
      bytes = @text.b
      earlier = @matrices.flatten.take_while { |other| !other.equal?(token) }
      start = earlier.reduce(0) { |from, other| bytes.index(other.b, from) + other.bytesize }
      bytes[0, bytes.index(token.b, start)].count("\n") + 1
    end
  end
  private_constant :Parser
end
