# frozen_string_literal: true

RSpec.describe Gpuarr, "at ten times the size" do
  def cost(size, job)
    objects = GC.stat(:total_allocated_objects)
    counts = stats_of { job.call(size) }.slice(:launches, :bytes_allocated, :bytes_transferred)
    counts.merge(objects: GC.stat(:total_allocated_objects) - objects)
  end

  ramp = ->(*shape) { Gpuarr::Int32.new(shape).seq.evaluate }
  {
    "a chain of operations" => ->(n) { n.times.reduce(ramp[2000]) { |x, i| x + i }.sum },
    "a sum of many arrays" => ->(n) { Array.new(n) { ramp[2000] }.sum.sum },
    "many readers of a written array" => ->(n) { ramp[2000].then { |a| Array.new(n) { a + (a[0] = _1) } } },
    "writing each row" => ->(n) { ramp[n, 2000].then { |a| n.times { a[_1, true] = a[_1 - 1, true] * 2 } } },
    "writing each element" => ->(n) { ramp[n * 500].then { |a| a.size.times { a[_1] = a[_1 - 1] } } },
    "joining many parts" => ->(n) { Gpuarr::NArray.vstack(Array.new(n) { ramp[2000] }).sum },
    "splitting into many" => ->(n) { ramp[n, 2000].split(n).sum(&:sum) },
    "sorting, scanning and selecting" => ->(n) { ramp[n * 1000].then { _1.sort.cumsum[_1 > 5].to_a } },
    "inserting and repeating" => ->(n) { ramp[n * 100].then { _1.insert(_1, 0).repeat(3).sum } },
    "parsing and marshalling" => ->(n) { Marshal.load(Marshal.dump(Gpuarr::DFloat.parse("1 2 3\n" * n))) }
  }.each do |name, job|
    it "takes about ten times the launches, bytes and objects for #{name}" do
      _warm_up, small, large = [200, 200, 2000].map { cost(_1, job) }
      expect(large).to match(small.transform_values { be <= 13 * _1 + 13 })
    end
  end
end
