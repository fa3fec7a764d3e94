# frozen_string_literal: true

module Recorder
  Area.define("iteration") do
    ALL.product([1, 2]) do |t, _|
      dims = shape(max: 8)
      indices = %w[i j k].first(dims.size).join(", ")
      add "a = #{array(t, dims)}; seen = []; r = a.each { |x| seen << x }; [seen, r.equal?(a)]"
      add "seen = []; #{array(t, dims)}.each_with_index { |x, #{indices}| seen << [x, #{indices}] }; seen"
      add "a = #{array(t, dims)}", pick("a.each_over_axis(#{axis_of(dims)}).to_a",
                                        "seen = []; a.each_over_axis { seen << _1 }; seen")
      next if t == "Bit"

      add "#{array(t, dims, :positive)}.map { |x| #{pick("x * 2", "x + 0.5", "x * x", "3")} }"
      add "#{array(t, dims)}.map_with_index { |x, #{indices}| x + #{indices.gsub(",", " * 3 +")} }"
    end
    3.times { add "#{array(real_type, [6])}.each { |x| break x if x > #{int(0..3)} }" }
  end
end
