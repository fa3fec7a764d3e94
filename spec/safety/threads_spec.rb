# frozen_string_literal: true

RSpec.describe Gpuarr::NArray, "among threads" do
  include Scripts

  let(:shared) { Gpuarr::Int64.new(1 << 20).seq.evaluate }

  # Keeps the engine busy with long calls while the block runs.
  def while_busy
    input = shared
    worker = Thread.new { loop { Gpuarr::NMath.sin(input).sum } }
    yield
  ensure
    worker.kill.join
  end

  it "lets a thread in while another never rests" do
    while_busy { expect(Array.new(10) { |i| Thread.pass || shared[i] }).to eq [*0...10] }
  end

  it "gives right answers to eight threads" do
    script = "load #{File.join(__dir__, "endurance/threads.rb").inspect}"
    expect(output_of(script, "DURATION" => "1")).to match(/\Aok: eight threads .* 0 wrong.*\n\z/)
  end

  it "is not disturbed by a Ractor that collects garbage, and refuses to be sent to one" do
    script = <<~RUBY
      Warning[:experimental] = false
      ractor = Ractor.new { 50.times { GC.start }; Ractor.receive }
      p Array.new(300) { |i| (Int32.ones(5000) * i).sum == 5000 * i }.uniq
      p((ractor.send(Int32[1], move: true) rescue $!.class))
    RUBY
    expect(output_of(script)).to eq "[true]\nRactor::Error\n"
  end
end
