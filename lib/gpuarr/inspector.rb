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
      @row_count = @outer.reduce(1, :*)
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

    # Arranges the texts of the elements of {#corner}.
    def lay_out(texts)
      return texts.first if @rank.zero?

      lines = texts.each_slice(@shown_length).first(@shown_rows).map.with_index do |row, number|
        "#{("[" * brackets_before(number)).rjust(@rank)}#{fit(row).join(", ")}#{"]" * brackets_before(number + 1)}"
      end
      lines << " ..." if @shown_rows < @row_count
      lines.join(", \n")
    end

    private

    # How many axes start again at a row.
    def brackets_before(row)
      span = 1
      1 + @outer.reverse.take_while { |length| (row % (span *= length)).zero? }.size
    end

    def fit(row)
      return row unless @columns

      room = @columns - 3 - (2 * @rank)
      shown = row.take_while { |text| (room -= text.bytesize + 2) >= 0 }
      shown.size < @length ? shown << "..." : shown
    end
  end
  private_constant :Inspector
end
