# frozen_string_literal: true

require "timeout"

RSpec.describe Gpuarr::NArray, "among threads" do
  let(:size) { 1 << 20 }
  let(:shared) { Gpuarr::Int64.new(size).seq.evaluate }
  let(:total) { size * (size - 1) / 2 }

  # Keeps the engine busy with long calls while the block runs.
  def while_busy
    input = shared
    worker = Thread.new { loop { Gpuarr::NMath.sin(input).sum } }
    yield
  ensure
    worker.kill.join
  end

  it "gives right answers to threads that share an input and collect garbage" do
    input = shared
    threads = Array.new(6) do |factor|
      Thread.new do
        Array.new(5) do
          own = input * factor
          own[0] = 7
          GC.start(full_mark: false)
          own.sum
        end
      end
    end
    expect(threads.map { |thread| thread.value.uniq }).to eq(Array.new(6) { |factor| [total * factor + 7] })
  end

  it "lets a thread in while another never rests" do
    while_busy { expect(Array.new(10) { |i| Thread.pass || shared[i] }).to eq [*0...10] }
  end

  it "lets Timeout stop work that would take hours, and leaves arrays valid", fusion: :on do
    Gpuarr.with_device(:cpu) do
      endless = Gpuarr::NMath.sin(Gpuarr::DFloat.new(1 << 42).seq)
      expect { Timeout.timeout(0.05) { endless.sum } }.to raise_error(Timeout::Error)
    end
    expect(shared.sum).to eq total
  end

  it "lets a signal through after the only other thread has ended" do
    script = <<~RUBY
      Gpuarr.fusion = :on
      endless = Gpuarr::NMath.sin(Gpuarr::DFloat.new(1 << 42).seq)
      Thread.new { sleep(0.1) && Process.kill(:TERM, Process.pid) }
      endless.sum
    RUBY
    lib = File.expand_path("../../lib", __dir__)
    child = Process.detach(spawn({ "GPUARR_DEVICE" => "cpu" }, RbConfig.ruby, "-I", lib, "-rgpuarr", "-e", script))
    Process.kill(:KILL, child.pid) unless child.join(30)
    expect(child.value.termsig).to eq Signal.list["TERM"]
  end

  it "lets a trap handler compute while the interrupted call waits" do
    input = shared
    seen = []
    previous = trap(:USR2) { seen << input.sum }
    signaller = Thread.new { 3.times { Process.kill(:USR2, Process.pid) && sleep(0.01) } }
    expect((input * 2).sum).to eq 2 * total while signaller.alive? || seen.empty?
    expect(seen.uniq).to eq [total]
  ensure
    trap(:USR2, previous)
  end

  it "computes in a child that was forked while another thread was inside the engine" do
    skip "a child cannot use its parent's GPU" if cuda?

    while_busy do
      sleep 0.01
      child = fork { exit!((shared * 2).sum == 2 * total) }
      expect(Process.wait2(child).last).to be_success
    end
  end
end
