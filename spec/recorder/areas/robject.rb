# frozen_string_literal: true

module Recorder
  Area.define("robject") do
    object = lambda do
      pick(number("Int8", :nonzero), "Rational(#{int(1..9)},#{int(2..7)})", number("Int8", :positive),
           "2**#{int(64..70)}")
    end
    objects = ->(n) { "XM::RObject#{list(Array.new(n) { object.call })}" }
    2.times do
      %w[+ - * / % > >= < <=].each { add "#{objects[3]} #{_1} #{pick(objects[3], number("Int8", :nonzero))}" }
      %w[eq ne gt ge lt le divmod mulsum].each do |m|
        add "#{array("RObject", [3])}.#{m}(#{array("RObject", [3], :nonzero)})"
      end
      %w[<< >> **].each { add "#{array("RObject", [3])} #{_1} #{int(0..70)}" }
      %w[abs square sign -@ sum prod min max minmax ptp cumsum cumprod to_a format_to_a].each do |m|
        add "#{objects[4]}.#{m}"
      end
      %w[floor ceil round trunc conj conjugate im mean var stddev rms isnan isinf isfinite isposinf
         isneginf].each do |m|
        add "XM::RObject#{nested("DFloat", [4], m.start_with?("is") ? :special : :any)}.#{m}"
      end
      %w[sum min max argmax argmin max_index min_index cumsum].each do |m|
        add "#{array("RObject", [2, 3], :distinct)}.#{m}(axis: #{int(0..1)})"
      end
      add "a = #{array("RObject", [4])}; [a.clip(-2, 3), a.poly(1, 2), XM::RObject.maximum(a, 1), " \
          "XM::RObject.minimum(a, 1)]"
      add "a = XM::RObject.new(2, 2).fill(:x); a[#{int(0..1)}, true] = 's'; a[#{int(0..3)}] = nil; " \
          "[a, a.transpose, a.map { _1.to_s }]"
      add "XM::RObject.new(3).seq(Rational(1, #{int(2..5)}), #{int(1..3)})"
      add "XM::RObject.new(3).logseq(0, #{int(1..2)}, 2)"
      add "XM::RObject#{nested("DFloat", [3], 0.5..1.5)}.nearly_eq(1.0)"
    end
  end
end
