# frozen_string_literal: true

module Recorder
  Area.define("sorting") do
    REALS.product([1, 2, 3, 4]) do |t, _|
      shape.then { add "#{array(t, _1)}.sort#{args(axis_argument(_1))}" }
      shape.then { add "#{array(t, _1, :distinct)}.sort_index#{args(axis_argument(_1, several: false))}" }
      shape.then { add "#{array(t, _1)}.median#{args(axis_argument(_1), ("keepdims: true" if chance(0.25)))}" }
    end
    REALS.product([1, 2]) do |t, _|
      shape.then { add "#{array(t, _1, :distinct)}.argsort#{args(axis_argument(_1, several: false))}" }
      shape.then do |dims|
        add "#{array(t, dims)}.percentile" \
            "#{args(pick(0, 25, 50, 75, 100, int(1..99)), ("axis: #{axis_of(dims)}" if chance(0.6)))}"
      end
    end
    INTS.each do |t|
      add "#{array(t, [6], :wide)}.sort"
      add "#{array(t, shape(pick(1, 1, 2)), 0..5)}.bincount#{args(pick(nil, "minlength: #{int(2..9)}"))}"
      add "#{array(t, [6], 0..4)}.bincount" \
          "#{args(pick(array(pick(FLOATS), [6]), nested("Int8", [6])), pick(nil, "minlength: 7"))}"
    end
    (FLOATS * 4).each do |t|
      shape.then { add "#{array(t, _1, :special)}.sort#{args(axis_argument(_1, several: false))}" }
    end
    %w[Int32 SFloat DFloat].each do |t|
      add "a = XM::#{t}.cast(XM::Int32.new(#{int(600..2000)}).seq * #{int(300..900)} % 2003); " \
          "[a.sort[(0..)%211], a.sort_index[(0..)%211], a.median]"
    end
  end
end
