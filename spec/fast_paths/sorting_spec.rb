# frozen_string_literal: true

RSpec.describe "Sorting rows" do
  # Each side of the lengths at which the GPU changes its method.
  lengths = [5, 256, 257, 1100, 4097, 9216, 9217, 17_408, 17_409]

  %w[UInt8 Int32 SFloat Int64 DFloat].each do |name|
    it "gives plain Ruby's values and stable positions in #{name}" do
      type = Gpuarr.const_get(name)
      highest = name.end_with?("Float") ? Float::INFINITY : type::MAX
      random = Random.new(1)
      lengths.each do |length|
        rows = Array.new(2) { Array.new(length) { random.rand(30).zero? ? highest : random.rand(200) } }
        array = type.cast(rows)

        expect(array.sort(axis: 1).to_a).to eq(rows.map(&:sort))
        expect(array.argsort(axis: 1).to_a).to eq(rows.map { |row| (0...length).sort_by { [row[_1], _1] } })
      end
    end
  end
end
