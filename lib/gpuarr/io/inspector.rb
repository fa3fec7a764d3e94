# frozen_string_literal: true

module Gpuarr
  # Lays out the elements of an array as Numo's +inspect+ does.
  # @api private
  class Inspector
    @rows = 20
    @columns = 80

    class << self
      attr_accessor :rows, :columns

      # A limit as it is kept: positive, or nil for none.
      def limit(value)
        return unless value
        raise TypeError, "expected an Integer or nil, not a #{value.class}" unless value.respond_to?(:to_int)

        value.to_int if value.to_int.positive?
      end
    end

    def initialize(shape)
      *@outer, @length = shape
      @rank = shape.size
      @columns = Inspector.columns
      @row_count = 1
      # How many rows each outer axis spans.
      @spans = @outer.reverse.map { |length| @row_count *= length }
      @shown_rows = [@row_count, Inspector.rows].compact.min
      # Each element takes at least the two characters of its separator.
      @shown_length = [@length, @columns && ((@columns / 2) + 1)].compact.min
    end

    # Subscripts for a block that holds every element that will be printed.
    def corner
      rows = @shown_rows
      outer = @outer.reverse.map do |length|
        needed = [rows, length].min
        rows = (rows + length - 1) / length
        0...needed
      end
      [*outer.reverse, 0...@shown_length]
    end

    # Arranges the elements of {#corner}. The block gives an element's text, and is asked only until a line is full.
    def lay_out(elements, &)
      return yield elements.first if @rank.zero?

      lines = Array.new(@shown_rows) do |row|
        texts = fit(elements[row * @shown_length, @shown_length], &)
        "#{("[" * brackets_before(row)).rjust(@rank)}#{texts.join(", ")}#{"]" * brackets_before(row + 1)}"
      end
      lines << " ..." if @shown_rows < @row_count
      lines.join(", \n")
    end

    private

    # How many axes start again at a row.
    def brackets_before(row) = 1 + @spans.count { |span| (row % span).zero? }

    def fit(row, &)
      return row.map(&) unless @columns

      room = @columns - 3 - (2 * @rank)
      shown = []
      row.each do |element|
        text = yield element
        break if (room -= text.bytesize + 2).negative?

        shown << text
      end
      shown.size < @length ? shown << "..." : shown
    end
  end
  private_constant :Inspector
end
