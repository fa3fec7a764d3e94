# frozen_string_literal: true

require_relative "number_parser"

module Gpuarr
  # Reads the tables that {NArray.parse} takes, and refuses any whose values might belong in other places.
  # @api private
  class TableParser
    FILLED = /\S/
    # Our default for +split1d+, and Numo's.
    WHITE_SPACE = [" ", /\s+/].freeze
    SPECIAL_SPACE = /[\u00A0\u2009\u202F]/
    GROUPED_BY_SPECIAL_SPACES = /(?<![\w.])\d{1,3}(?:#{SPECIAL_SPACE}\d{3})+(?!\d)/
    GROUPED_BY_SPACES = /(?<![\w.])\d{1,3}(?: \d{3})+(?!\d)/
    INNER_SEMICOLON = /;[^\S\n]*\S/

    def initialize(text, value_separator, row_separator, matrix_separator)
      @text = tidy(text)
      @row_separator = row_separator
      @matrix_separator = matrix_separator
      @tabs_implied = WHITE_SPACE.include?(value_separator) && tab_separated?
      @separator = @tabs_implied ? "\t" : value_separator
      # Any number of spaces is one separator, so there is no empty cell between them.
      @spaced = separates?("    ")
      unindent if tabbed?
    end

    # The values as nested Arrays.
    def values
      check_text
      matrices = @text.split(@matrix_separator).map { |matrix| matrix.split(@row_separator).grep(FILLED) }
      @rows = matrices.flatten(1)
      matrices = matrices.each { |rows| trim_margins(rows) unless @separator == " " }.reject(&:empty?)
      values = matrices.map { |rows| rows.map { |row| values_of(row) } }
      check_rows(matrices.flatten(1), values.flatten(1).map(&:size))
      check_matrices(matrices)
      check_semicolons(values.dig(0, 0)&.size)
      values.size == 1 ? values.first : values
    end

    private

    # Undoes what editors and web pages do to text: byte order marks, other line ends, special spaces and minus signs.
    def tidy(text)
      raise TypeError, "parse takes a String, not a #{text.class}" unless text.respond_to?(:to_str)

      text = text.to_str
      text = utf8(text) unless text.ascii_only?
      text.include?("\r") ? text.gsub(/\r\r?\n|\r/, "\n") : text
    end

    def utf8(text)
      text = text.dup.force_encoding(Encoding::UTF_8) if [Encoding::BINARY, Encoding::US_ASCII].include?(text.encoding)
      text.encode(Encoding::UTF_8, invalid: :replace, undef: :replace).delete_prefix("\uFEFF").tr("\u2212", "-")
          .gsub(/(#{GROUPED_BY_SPECIAL_SPACES})|#{SPECIAL_SPACE}/o) { Regexp.last_match(1) || " " }
    end

    def separates?(text, separator = @separator)
      separator.is_a?(Regexp) ? separator.match?(text) : text.include?(separator)
    end

    def tabbed? = !@spaced && separates?("\t")

    # Whether tabs alone stand between the values, as in cells that were copied from a spreadsheet.
    def tab_separated?
      @text.include?("\t") && separates?("\n", @row_separator) && !@text.match?(/\S +\S|#{INNER_SEMICOLON}/o)
    end

    # Tabs that begin every row are indentation, and not empty cells.
    def unindent
      depth = @text.match?(/^ *\t/) ? @text.scan(/^[ \t]*(?=\S)/).map { |indent| indent.count("\t") }.min : 0
      @text = @text.gsub(/^(?: *\t){#{depth}}/, "") if depth&.positive?
    end

    # Spreadsheets write rows of empty cells above and below a table.
    def trim_margins(rows)
      rows.shift while rows.any? && cells_of(rows.first).empty?
      rows.pop while rows.any? && cells_of(rows.last).empty?
    end

    # Empty cells at the end of a row move no value.
    def cells_of(row)
      cells = row.split(@separator)
      return @separator == " " ? cells : cells.grep(FILLED) if @spaced

      cells.pop until cells.empty? || FILLED.match?(cells.last)
      cells
    end

    def values_of(row)
      cells = cells_of(row)
      refuse_empty(row) if cells.empty?
      cells.map { |cell| NumberParser.read(cell) { |problem| problem ? refuse(row, problem) : refuse_empty(row) } }
    end

    # Finds what splitting would hide.
    def check_text
      refuse_at(@text.index("\0"), "there is a NUL; if the text is UTF-16, give the String that encoding")
      refuse_at(@text.index(/\S[^\S\n]*\n *\t[ \t]*\n\s*\S/)&.then { @text.index("\n", _1) + 1 }, empty_cell) if tabbed?
      return unless @spaced

      check_marks unless @separator == " "
      refuse_at(grouped_digits, "spaces may part values or groups of digits; pass the separator of values as split1d:")
    end

    # A separator such as /[,\s]+/ runs over the empty cell in "1,,3".
    def check_marks
      %w[, ; |].each do |mark|
        refuse_at(@text.index(/(?:^|[#{mark}])[ \t]*[#{mark}][ \t]*[^\s#{mark}]/), empty_cell) if separates?(mark)
      end
    end

    # A plain space before three digits is suspect only where tabs part other values.
    def grouped_digits
      special = @text.index(GROUPED_BY_SPECIAL_SPACES) unless @text.ascii_only?
      return special if special || !@text.include?("\t") || !WHITE_SPACE.include?(@separator)

      @text.index(GROUPED_BY_SPACES) if @text.match?(/\S *\t[ \t]*\S/)
    end

    def check_rows(rows, widths)
      odd = widths.index { |width| width != widths.first } or return
      short, long = [0, odd].minmax_by { |index| widths[index] }
      refuse_empty(rows[short]) if !@spaced && rows[short].split(@separator, -1).size >= widths[long]
      refuse(rows[odd], "expected #{widths.first} values as in the first row, not #{widths[odd]}")
    end

    def check_matrices(matrices)
      odd = matrices.find { |rows| rows.size != matrices.first.size } or return
      refuse(odd.first, "expected #{matrices.first.size} rows as in the first matrix, not #{odd.size} " \
                        "(a blank line starts a new matrix)")
    end

    # A semicolon ends a row. So a spreadsheet's "1;2\n3;4" would be read as one column, and with decimal commas, as in
    # "1,5;2,5\n3,5;4,5", as two.
    def check_semicolons(width)
      return unless @text.include?(";") && @text.include?("\n") && separates?(";", @row_separator)

      cause = semicolons_as_separators(width) or return
      refuse_at(@text.index(INNER_SEMICOLON),
                "if semicolons separate the values, pass split1d: \";\", split2d: \"\\n\"#{cause}")
    end

    def semicolons_as_separators(width)
      several = ->(text) { text.each_line.count { |line| line.match?(INNER_SEMICOLON) } > 1 }
      if width == 1
        "; for one column, put each value on its own line" if several.call(@text)
      elsif @text.split(@matrix_separator).any?(several)
        return ", and write decimal commas as points" if separates?(",") && @text.match?(/\d,\d/)

        ", and write digits without groups" if @spaced && @text.match?(GROUPED_BY_SPACES)
      end
    end

    def empty_cell
      advice = ", or if tabs only align the values, pass split1d: /[ \\t]+/" if @tabs_implied
      "a cell is empty; write nan in it#{advice}"
    end

    def refuse_empty(row) = refuse(row, empty_cell)

    # Finds this very row, not an equal one, by walking the text past those before it.
    def refuse(row, problem)
      bytes = @text.b
      earlier = @rows.take_while { |other| !other.equal?(row) }
      start = earlier.reduce(0) { |from, other| bytes.index(other.b, from) + other.bytesize }
      refuse_at(@text.byteslice(0, bytes.index(row.lstrip.b, start)).size, problem)
    end

    def refuse_at(position, problem)
      raise ArgumentError, "line #{@text[0, position].count("\n") + 1}: #{problem}" if position
    end
  end
  private_constant :TableParser
end
