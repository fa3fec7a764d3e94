# frozen_string_literal: true

module Gpuarr
  # Lays out the corners of an array as HTML. The last axis gives the columns, and all the others the rows.
  # @api private
  class HtmlTable
    # How many rows, and how many columns, are shown at each end.
    EDGE = 5
    LONGEST_TEXT = 60
    ENTITIES = { "&" => "&amp;", "<" => "&lt;", ">" => "&gt;", '"' => "&quot;", "'" => "&#39;" }.freeze

    def initialize(array, filled)
      @array = array
      @has_values = filled && !array.empty?
      *@outer, @length = array.shape
    end

    def to_s
      caption = escape("#{@array.class} #{@array.shape}#{" (empty)" unless @has_values}")
      "<table>\n<caption>#{caption}</caption>\n#{body if @has_values}</table>"
    end

    private

    def body
      return line(cells(@array)) if @array.ndim.zero?

      heading = across("<th>&hellip;</th>") { |columns| columns.map { |column| "<th>#{column}</th>" }.join }
      gap = line("<th>&vellip;</th>", across("<td></td>") { |columns| "<td>&vellip;</td>" * columns.size })
      rows = ends(@outer.reduce(1, :*)).map { |numbers| numbers.map { |number| row(number) }.join }
      "<thead>\n#{line("<th></th>", heading)}</thead>\n<tbody>\n#{rows.join(gap)}</tbody>\n"
    end

    def row(number)
      index = ShapeRules.index_of(number, @outer)
      line("<th>#{index.join(", ")}</th>", across("<td>&hellip;</td>") { |part| cells(@array[*index, part]) })
    end

    def cells(part) = part.__send__(:__inspected_elements).map { |text| "<td>#{escape(shorten(text))}</td>" }.join

    def across(gap, &) = ends(@length).map(&).join(gap)

    def ends(length) = length > 2 * EDGE ? [0...EDGE, (length - EDGE)...length] : [0...length]

    def line(*cells) = "<tr>#{cells.join}</tr>\n"

    def shorten(text) = text.size > LONGEST_TEXT ? "#{text[0, LONGEST_TEXT]}..." : text

    def escape(text) = text.encode(Encoding::UTF_8, invalid: :replace, undef: :replace).gsub(/[&<>"']/, ENTITIES)
  end
  private_constant :HtmlTable
end
