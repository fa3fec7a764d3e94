# frozen_string_literal: true

module Gpuarr
  # Reads the tables of literals that {NArray.parse} takes.
  # @api private
  class TableParser
    WORDS = { "true" => true, "false" => false, "nil" => nil }.freeze
    NOT_FINITE = /\A(?<sign>[-+]?)(?:(?<nan>nan)|inf(?:inity)?)\z/i
    # NumPy prints "1." and "1.e-05", which Ruby before 3.4 does not read.
    BARE_POINT = /(?<=\d)\.(?=e|\z)/i
    # Ruby takes "010" for octal. It cannot take "08" so, which shows that the text is padded decimal.
    PADDED = /\A[-+]?0\d+\z/
    NOT_OCTAL = /(?<![\w.+-])[-+]?0[0-7]*+[89]\d*+(?![\w.])/

    def initialize(text, value_separator, row_separator, matrix_separator)
      @text = tidy(text)
      @is_decimal = NOT_OCTAL.match?(@text)
      @has_columns = value_separator.is_a?(String) && value_separator.match?(/[^ ]/)
      fields = @text.split(matrix_separator).map do |matrix|
        matrix.split(row_separator).map { |row| row.split(value_separator, -1).map(&:strip) }
      end
      @fields = fields.flatten(1).reject { |row| row.all?(&:empty?) }
      @matrices = fields.map { |rows| rows.map { |row| row.reject(&:empty?) }.reject(&:empty?) }.reject(&:empty?)
    end

    # The values as nested Arrays.
    def values
      matrices = @matrices.map { |rows| rows.map { |row| row.map { |token| literal(token) } } }
      check_lengths(@matrices.flatten(1), "row", "values")
      check_lengths(@matrices, "matrix", "rows", " (a blank line starts a new matrix)")
      check_columns if @has_columns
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
      return token.to_i if @is_decimal && PADDED.match?(token)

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

    # Empty fields are skipped. If rows of one length have them in other places, values would change columns.
    def check_columns
      return unless @fields.any? { |row| row.include?("") }

      first, *others = @fields.map { |row| row.map(&:empty?) }
      odd = others.index { |gaps| gaps.size == first.size && gaps != first } or return
      refuse(@fields[odd + 1].find { !_1.empty? }, "its empty fields are not those of the first row; write nan in each")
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
  private_constant :TableParser
end
