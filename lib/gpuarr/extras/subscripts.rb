# frozen_string_literal: true

module Gpuarr
  module Extras
    # Reads Einstein's notation into a label for each axis: its letter, or within "..." its position from the right.
    class Subscripts
      TERM = /\A([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)\z/

      # The labels of each operand, and those of the result.
      attr_reader :inputs, :output

      def initialize(text, shapes)
        raise TypeError, "einsum needs its subscripts as a String, not #{text.class}" unless text.is_a?(String)

        @text = text
        left, arrow, right = text.b.delete(" ").partition("->")
        terms = left.empty? ? [left] : left.split(",", -1)
        refuse("it names #{terms.size} operands, but there are #{shapes.size}") if terms.size != shapes.size
        @inputs = terms.zip(shapes).map { |term, shape| input(term, shape) }
        @output = arrow.empty? ? implicit_output : explicit_output(right)
      end

      private

      def parts(term)
        before, dots, after = TERM.match(term)&.captures
        before ? [before.chars, dots, after.chars] : refuse("#{Native.describe(term)} is not letters and one ...")
      end

      def input(term, shape)
        before, dots, after = parts(term)
        unnamed = shape.size - before.size - after.size
        refuse("#{Native.describe(term)} does not fit the shape #{shape}") unless dots ? unnamed >= 0 : unnamed.zero?
        [*before, *(-unnamed...0), *after]
      end

      def unnamed = inputs.flatten.grep(Integer).uniq.sort

      def implicit_output = unnamed + inputs.flatten.grep(String).tally.select { |_, count| count == 1 }.keys.sort

      def explicit_output(term)
        before, dots, after = parts(term)
        letters = before + after
        refuse("the result needs ... for the axes that have no letter") unless dots || unnamed.empty?
        refuse("the result repeats a letter") if letters.uniq != letters
        (letters - inputs.flatten).each { |letter| refuse("no operand has the result's #{letter}") }
        [*before, *unnamed, *after]
      end

      def refuse(reason) = raise(ArgumentError, "einsum #{Native.describe(@text)}: #{reason}")
    end
  end
end
