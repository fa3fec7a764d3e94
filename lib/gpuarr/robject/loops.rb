# frozen_string_literal: true

module Gpuarr
  class RObject < NArray
    # Loops over Ruby Arrays, written out for each operator: that is several times faster than a block and a +send+.
    # @api private
    module Loops
      ARITHMETIC = %i[+ - * / % ** & | ^ << >>].freeze
      COMPARISONS = %i[== != > >= < <=].freeze

      class << self
        # Replaces each of +left+ with its result for the same position of +right+. A comparison gives 1 or 0.
        def pairs!(operator, left, right) = __send__(:"pairs #{operator}", left, right)

        # Replaces each object with the running total up to it.
        def running!(operator, objects) = __send__(:"running #{operator}", objects)

        # The position of the first object that no other beats, among objects that are not NaN.
        def extreme(comparison, objects) = __send__(:"extreme #{comparison}", objects)

        private

        def write_loop(name, parameters, first, step, result)
          singleton_class.class_eval(<<~RUBY, __FILE__, __LINE__ + 1) # rubocop:disable Style/DocumentDynamicEvalDefinition
            define_method(#{name.inspect}) do |#{parameters}|
              at = #{first - 1}
              best = 0
              size = left.size
              (#{step}) while (at += 1) < size
              #{result}
            end
          RUBY
        end
      end

      (ARITHMETIC + COMPARISONS).each do |operator|
        value = "left[at] #{operator} right[at]#{" ? 1 : 0" if COMPARISONS.include?(operator)}"
        write_loop(:"pairs #{operator}", "left, right", 0, "left[at] = #{value}", "left")
      end
      %i[+ *].each { write_loop(:"running #{_1}", "left", 1, "left[at] = left[at - 1] #{_1} left[at]", "left") }
      %i[< >].each { write_loop(:"extreme #{_1}", "left", 1, "best = at if left[at] #{_1} left[best]", "best") }
    end
    private_constant :Loops
  end
end
